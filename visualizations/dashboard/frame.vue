<template>
  <!-- On pointerdown, since Play replaces an agent between the press and the release of a click.
       A click whose detail is 0 comes from the keyboard. -->
  <div class="frame" v-html="html" @pointerdown="pick" @click="$event.detail === 0 && pick($event)"></div>
</template>

<script>
module.exports = {
  mounted() {
    this.report();
  },
  watch: {
    number() {
      this.report();
    },
    html() {
      this.keepFocus();
    },
  },
  methods: {
    report() {
      requestAnimationFrame(() => setTimeout(() => this.drawn(this.number)));
    },
    pick(event) {
      const target = event.target.closest("[data-act]");
      if (target && event.button === 0) this.act({name: target.dataset.act, value: target.dataset.value});
    },
    keepFocus() {
      // Each frame replaces the buttons, so the focus passes to the one that takes the same place.
      const buttons = () => [...this.$el.querySelectorAll("button")];
      const place = buttons().indexOf(document.activeElement);
      if (place < 0) return;
      this.$nextTick(() => (buttons()[place] || buttons().pop())?.focus({preventScroll: true}));
    },
  },
};
</script>
