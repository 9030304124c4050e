<template>
  <div class="habitsim" :class="{ busy }" :data-done="view.done">
    <div class="sidebar" @input="type" @change="choose" @keydown="press" @keyup="isKeyDown = false" @pointerdown="isKeyDown = false" @focusout="leave" @focusin="explain" @mouseover="explain">
      <div class="moves">
        <button data-help="Go back to before the first trial." @click="go('change', 'trial', '0')">Reset</button>
        <button class="main-move" data-help="Run on, or stop." @click="play">{{ playing ? "Pause" : "Play" }}</button>
        <button class="main-move" data-help="Run one trial." @click="go('step', 1)">Step</button>
      </div>
      <div class="moves">
        <button data-help="Go back one trial." @click="go('step', -1)">Back</button>
        <button data-help="Run to the end of the phase." @click="go('phase', true)">End of phase</button>
        <button data-help="Run to the end of the experiment." @click="go('change', 'trial', 'end')">End</button>
      </div>
      <label class="field clock">
        <span>trial <small>of {{ view.total }}</small></span>
        <input name="trial" data-key="trial" :data-value="String(view.trial)" data-help="Type a trial, and press Enter to go to it." aria-describedby="habitsim-help" autocomplete="off" />
      </label>
      <p v-if="refused('trial')" class="failure" role="alert">{{ view.complaint.text }}</p>
      <label class="field">
        <span>trials a second</span>
        <select name="pace" v-model="pace" data-help="How fast it plays." aria-describedby="habitsim-help">
          <option v-for="each in [2, 7, 20, 100, 1000]" :key="each" :value="each">{{ each }}</option>
        </select>
      </label>
      <div class="sections">
        <details v-for="section in sections" :key="section.title" :open="section.open">
          <summary>{{ section.title }}</summary>
          <div v-for="field in section.fields" :key="field.key" @focusout="cancelOnBlur">
            <label class="field" :class="{ changed: field.changed }">
              <span>{{ field.label }}</span>
              <select v-if="field.options.length" v-bind="attributes(field)">
                <option v-for="[value, label] in field.options" :key="value" :value="value">{{ label }}</option>
              </select>
              <input v-else v-bind="attributes(field)" spellcheck="false" autocomplete="off" />
            </label>
            <div v-if="pendingKey === field.key" class="moves" role="status">
              <button class="main-move" data-help="Apply the selected option. Escape cancels it." @mousedown.prevent @click="applySelection">{{ pendingRunsFile ? "Run the file" : "Apply" }} (Enter)</button>
            </div>
            <p v-if="refused(field.key)" class="failure" role="alert">{{ view.complaint.text }}</p>
          </div>
        </details>
      </div>
      <div v-if="!served && undoStack.length" class="moves">
        <button data-help="Return to the view before the last choice of scenario, model or second rat." @click="go('restore', undoStack.pop())">Undo choice</button>
      </div>
      <p id="habitsim-help" class="help aside">{{ help }}</p>
      <jupyter-widget v-for="child in children" :key="child" :widget="child"></jupyter-widget>
    </div>

    <div class="main" :class="{ pair: view.sides.length > 1 }">
      <div v-if="view.fault" class="fault" role="alert">
        <p class="failure">{{ view.fault.text }}</p>
        <p v-if="view.fault.file">Run it only if you trust it, and the files beside it.</p>
        <p v-else-if="view.follows">The page goes on by itself when you save the file.</p>
        <div class="moves">
          <button v-if="view.fault.file" class="main-move" @click="go('confirm', view.fault.file)">Run the file</button>
          <button @click="go('start_afresh')">Start afresh</button>
        </div>
      </div>
      <div v-for="(side, index) in view.sides" :key="index" class="dashboard" :data-trial="side.trial">
        <div>
          <header>
            <h1>{{ side.title }}</h1>
            <span class="about">{{ side.about }}</span>
            <span class="status">Trial {{ side.trial }} of {{ side.total }} · <b>{{ side.status }}</b></span>
          </header>
          <p v-if="side.notice" class="notice" :class="side.notice.is_warning ? 'failure' : 'aside'">{{ side.notice.text }}</p>
          <p v-if="side.problem" class="failure" role="alert">{{ side.problem }}</p>
        </div>
        <section class="timeline" @mousedown="seek(index, $event)">
          <div class="track strip" role="slider" tabindex="0" aria-label="Phases" aria-valuemin="0" :aria-valuemax="side.total" :aria-valuenow="side.trial" @keydown="slide">
            <h2>Phases <small>click, or use ← →</small></h2>
            <div class="contents" v-html="side.phases.html"></div>
          </div>
          <div v-for="panel in side.timeline" :key="panel.title" class="track" :aria-label="panel.title">
            <h2>{{ panel.title }}</h2>
            <div class="contents" v-html="panel.html"></div>
          </div>
        </section>
        <section class="story">
          <div v-for="panel in side.story" :key="panel.title" :aria-label="panel.title" v-html="panel.html"></div>
        </section>
        <div class="cards">
          <template v-for="size in ['card', 'wide']">
            <section v-for="panel in side[size]" :key="size + panel.title" :class="size === 'card' ? 'narrow' : size" :aria-label="panel.title">
              <h2>{{ panel.title }}</h2>
              <div class="body" v-html="panel.html"></div>
            </section>
          </template>
          <section class="wide" aria-label="What if">
            <h2>What if it were tested now? <small>Asking does not change the rat.</small></h2>
            <div class="body" v-html="side.answers.html"></div>
            <div v-if="!index" class="question" @input="type" @change="ask" @focusout="$event.target.typing = false">
              <span>Your question:</span>
              <label v-show="view.question.states.length > 1">
                it is at
                <select name="start" :data-value="view.question.start">
                  <option v-for="[value, label] in view.question.states" :key="value" :value="value">{{ label }}</option>
                </select>
              </label>
              <span v-for="cue in view.question.stimuli" :key="cue.name" class="cue" :data-name="cue.name">
                <label><input type="checkbox" :data-value="String(cue.count > 0)" /> {{ cue.name }}</label>
                <input v-show="cue.size > 1 && cue.count > 0" type="number" min="1" :max="cue.size" :data-value="String(cue.count || cue.size)" :aria-label="'How many of the ' + cue.size + ' cues of ' + cue.name + ' are on'" />
              </span>
            </div>
          </section>
        </div>
      </div>
    </div>
  </div>
</template>

<script>
// A field is the reader's while they type in it, and until the server has answered what it sent. Only then does it take
// the value in its data-value.
//
// Never mutate `view`, `sections` or another argument of the Python component. ipyvue would send the modified copy to
// the server, where it overwrites the reply to the request in flight.
module.exports = {
  data: () => ({
    sent: 0,
    playing: false,
    pace: 7,
    help: "",
    lastFieldRequest: 0,
    lastRestoreRequest: 0,
    isKeyDown: false,
    pendingKey: null, // of the list whose selection has not been applied
    pendingRunsFile: false,
    undoStack: [], // replaces the browser's history in a notebook
  }),
  watch: {
    "view.choice_count"() {
      if (!this.served) {
        this.undoStack.push(this.view.previous_address);
        return;
      }
      history.replaceState(history.state, "", "?" + this.view.previous_address);
      history.pushState(null, "", "?" + this.view.address);
      this.written = this.view.address;
    },
  },
  computed: {
    busy() {
      return this.view.done < this.sent;
    },
  },
  mounted() {
    this.sync();
    if (this.served) window.addEventListener("popstate", this.restoreAddress, true);
    // Browsers limit how often a page may rewrite its address.
    this.timers = [setInterval(this.playOn, 25), setInterval(this.writeAddress, 120), setInterval(this.lookForEdits, 1000)];
  },
  updated() {
    this.sync();
  },
  destroyed() {
    this.timers.forEach(clearInterval);
    window.removeEventListener("popstate", this.restoreAddress, true);
  },
  methods: {
    send(...request) {
      this.sent = Math.max(this.sent, this.view.done) + 1;
      this.act([this.sent, ...request]);
      return this.sent;
    },
    go(...request) {
      this.playing = false;
      this.send(...request);
    },
    play() {
      this.playing = !this.playing;
      this.playedAt = performance.now() - 1000 / this.pace;
    },
    playOn() {
      if (!this.playing || this.busy) return;
      const due = Math.floor(((performance.now() - this.playedAt) * this.pace) / 1000);
      if (this.view.trial >= this.view.total) this.playing = false;
      else if (due) {
        this.playedAt = performance.now();
        this.send("play", Math.min(due, Math.ceil(this.pace / 10)));
      }
    },
    writeAddress() {
      if (this.served && this.view.done >= this.lastRestoreRequest && this.written !== this.view.address) {
        history.replaceState(history.state, "", "?" + (this.written = this.view.address));
      }
    },
    restoreAddress(event) {
      event.stopImmediatePropagation(); // Solara's router would also handle it, and can push a history entry
      this.pendingKey = null;
      this.written = null;
      this.go("restore", location.search.slice(1));
      this.lastRestoreRequest = this.sent;
    },
    lookForEdits() {
      if (this.view.follows && !this.busy && !document.hidden) this.look();
    },
    attributes: (field) => ({
      name: field.name,
      "data-key": field.key,
      "data-value": field.value,
      "data-help": field.help,
      "aria-describedby": "habitsim-help",
    }),
    refused(key) {
      return this.view.done >= this.lastFieldRequest && this.view.complaint?.key === key;
    },
    dismissError() {
      this.lastFieldRequest = this.send("dismiss_error");
    },
    sync() {
      for (const box of this.$el.querySelectorAll("[data-value]")) {
        const isText = box.type === "text", value = box.dataset.value;
        if (box.typing || box.awaits > this.view.done || (isText && this.refused(box.dataset.key))) continue;
        if (box.dataset.key === this.pendingKey) continue;
        if (box.type === "checkbox") box.checked = value === "true";
        else if (box.value !== value) {
          box.value = value;
          if (isText && box === document.activeElement) box.select(); // so that the next key replaces it
        }
      }
    },
    type({ target }) {
      target.typing = target.type === "text" || target.type === "number";
      if (target.dataset.key && this.refused(target.dataset.key)) this.dismissError();
    },
    commit(box) {
      box.typing = false;
      box.awaits = this.send("change", box.dataset.key, box.value);
      this.lastFieldRequest = box.awaits;
    },
    // A change event does not show intent. A closed list fires one for every arrow key or letter, and an open list can
    // fire one when Escape or Tab closes it. So a file, or an option reached by a key, is pending until it is applied.
    choose({ target }) {
      if (!target.matches("select[data-key]")) return;
      const field = this.sections.flatMap((section) => section.fields).find(({ key }) => key === target.dataset.key);
      const runsFile = field.file_options.includes(target.value);
      this.pendingKey = null;
      if (!field.is_navigation || !(runsFile || this.isKeyDown)) this.commit(target);
      else if (target.value !== field.value || target.awaits > this.view.done) {
        this.pendingKey = field.key;
        this.pendingRunsFile = runsFile;
      }
    },
    applySelection() {
      const list = [...this.$el.querySelectorAll("select")].find(({ dataset }) => dataset.key === this.pendingKey);
      this.pendingKey = null;
      this.commit(list);
      list.focus();
    },
    cancelOnBlur({ currentTarget, relatedTarget }) {
      if (currentTarget.contains(relatedTarget)) return;
      this.isKeyDown = false;
      if (currentTarget.querySelector("[data-key]").dataset.key === this.pendingKey) this.pendingKey = null;
    },
    leave({ target }) {
      if (target.typing) this.commit(target);
    },
    press(event) {
      const { key, target } = event;
      this.isKeyDown = true;
      if (key === "Enter" && target.typing) this.commit(target);
      if (key === "Enter" && target.dataset.key === this.pendingKey) {
        event.preventDefault(); // which would open the list
        this.applySelection();
      }
      if (key === "Escape") {
        target.typing = false;
        this.pendingKey = null;
        if (this.view.complaint) this.dismissError();
        this.sync();
      }
    },
    explain({ target }) {
      const control = target.closest(".field")?.querySelector("[data-help]") ?? target.closest("[data-help]");
      if (control) this.help = control.dataset.help;
    },
    // On mousedown, because playing replaces the plot between the two halves of a click.
    seek(side, event) {
      const plot = event.button === 0 && event.target.closest(".plot");
      if (plot) {
        const box = plot.getBoundingClientRect();
        this.send("seek", side, (event.clientX - box.left) / box.width);
      }
    },
    slide(event) {
      const request = {
        ArrowRight: ["step", 1],
        ArrowLeft: ["step", -1],
        PageDown: ["phase", true],
        PageUp: ["phase", false],
        Home: ["change", "trial", "0"],
        End: ["change", "trial", "end"],
      }[event.key];
      if (!request || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      if (!(event.repeat && this.busy)) this.go(...request);
    },
    ask({ target, currentTarget }) {
      const counts = [...currentTarget.querySelectorAll(".cue")].map((cue) => {
        const [on, count] = cue.querySelectorAll("input");
        return [cue.dataset.name, on.checked * Math.min(Math.max(Math.round(count.value), 0), count.max)];
      });
      target.typing = false;
      target.awaits = this.send("ask", currentTarget.querySelector("select").value, Object.fromEntries(counts));
    },
  },
};
</script>
