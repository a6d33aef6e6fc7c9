<template>
  <div class="fields">
    <div v-for="field in fields" :key="field.name || field.kind + field.label.slice(0, 4)"
         :class="['field', 'is-' + field.kind, {alert: field.alert}]" :title="field.hint">
      <label v-if="field.kind === 'slider'">
        <span>{{ field.label }}</span><b>{{ field.labels[shown(field)] }}</b>
        <input type="range" min="0" :max="field.values.length - 1" :value="shown(field)" :aria-label="field.label"
               :aria-valuetext="field.labels[shown(field)]"
               @input="edit(field, $event)" @change="send(field, field.values[$event.target.value])">
      </label>
      <label v-else-if="field.kind === 'select'">
        <span>{{ field.label }}</span>
        <select :value="shown(field)" :disabled="field.disabled" :aria-label="field.label"
                @input="edit(field, $event)" @change="send(field, field.values[$event.target.value])">
          <option v-for="(label, place) in field.labels" :key="place" :value="place">{{ label }}</option>
        </select>
      </label>
      <label v-else-if="field.kind === 'text'">
        <span>{{ field.label }}</span>
        <input type="text" :value="shown(field)" :list="'dd-' + field.name + _uid" :aria-label="field.label"
               @input="edit(field, $event)" @change="send(field, $event.target.value)">
        <datalist :id="'dd-' + field.name + _uid">
          <option v-for="(name, place) in field.suggestions" :key="place" :value="name"></option>
        </datalist>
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
    </div>
  </div>
</template>

<script>
module.exports = {
  // A draft is an edit that the server has not yet answered. A new frame must not undo it.
  data: () => ({drafts: {}, editing: null}),
  watch: {
    answered() {
      this.drafts = this.editing ? {[this.editing]: this.drafts[this.editing]} : {};
    },
  },
  methods: {
    shown(field) {
      return field.name in this.drafts ? this.drafts[field.name] : field.value;
    },
    edit(field, event) {
      this.editing = field.name;
      this.drafts = {...this.drafts, [field.name]: event.target.value};
    },
    send(field, value) {
      this.editing = null;
      this.act({name: field.name, value});
    },
  },
};
</script>
