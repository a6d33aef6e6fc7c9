<template>
  <!-- On pointerdown, since Play replaces an agent between the press and the release of a click. -->
  <div class="frame" v-html="html" @pointerdown="pick"></div>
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
  },
  methods: {
    report() {
      requestAnimationFrame(() => setTimeout(() => this.drawn(this.number)));
    },
    pick(event) {
      const target = event.target.closest("[data-act]");
      if (target && event.button === 0) this.act({name: target.dataset.act, value: target.dataset.value});
    },
  },
};
</script>
