<template>
  <div class="fields">
    <div v-for="field in shown" :key="id(field)" :title="field.hint"
         :class="['field', 'is-' + field.kind, {alert: field.alert, 'is-declared': field.key}]">
      <label v-if="field.kind === 'slider'">
        <span>{{ field.label }}</span><b>{{ field.labels[field.value] }}</b>
        <input type="range" min="0" :max="field.values.length - 1" :value="field.value" :aria-label="field.label"
               :aria-valuetext="field.labels[field.value]"
               @input="edit(field, $event)" @change="send(field, field.values[$event.target.value])"
               @pointerup="leave(field)" @pointercancel="leave(field)" @blur="leave(field)">
      </label>
      <label v-else-if="field.kind === 'select'">
        <span>{{ field.label }}</span>
        <select :value="field.value" :aria-label="field.label"
                @input="edit(field, $event)" @change="send(field, field.values[$event.target.value])">
          <option v-for="(label, place) in field.labels" :key="place" :value="place">{{ label }}</option>
        </select>
      </label>
      <label v-else-if="field.kind === 'text'">
        <span>{{ field.label }}</span>
        <input type="text" :value="field.value" :placeholder="field.placeholder" :aria-label="field.label"
               @input="edit(field, $event)" @keydown.enter="commit(field)" @blur="commit(field)">
      </label>
      <div v-else-if="field.kind === 'tabs'" role="tablist" :aria-label="field.label">
        <span>{{ field.label }}</span>
        <button v-for="(label, place) in field.labels" :key="place" role="tab"
                :aria-selected="String(place === field.value)"
                @click="send(field, field.values[place])">{{ label }}</button>
      </div>
      <button v-else-if="field.kind === 'button'" class="action" :disabled="field.disabled"
              @click="send(field, field.value)">{{ field.label }}</button>
      <span v-else>{{ field.label }}</span>
      <small v-if="field.note">{{ field.note }}</small>
    </div>
  </div>
</template>

<script>
module.exports = {
  // A draft is a field with an edit that the server has not yet answered. A new frame must not undo it.
  // It lasts only while the user is `editing` it, and then until the answer.
  data: () => ({drafts: {}, editing: null}),
  computed: {
    shown() {
      return this.fields.map((field) => this.drafts[this.id(field)] || field);
    },
  },
  watch: {
    answered() {
      this.drafts = this.editing ? {[this.editing]: this.drafts[this.editing]} : {};
    },
  },
  methods: {
    id(field) {
      return field.key || field.name || field.kind + field.label.slice(0, 8);
    },
    edit(field, event) {
      this.editing = this.id(field);
      this.drafts = {...this.drafts, [this.editing]: {...field, value: event.target.value}};
    },
    send(field, value) {
      this.editing = null;
      this.act({name: field.name, value});
    },
    commit(field) {
      if (this.editing === this.id(field)) this.send(field, this.drafts[this.editing].value);
    },
    leave(field) {
      // A slider that is dragged back to where it was sends no change. Any change comes before this timer.
      setTimeout(() => {
        if (this.editing !== this.id(field)) return;
        this.drafts = {...this.drafts, [this.editing]: undefined};
        this.editing = null;
      });
    },
  },
};
</script>
