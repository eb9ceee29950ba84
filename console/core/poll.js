// Asks again and again, gently: never twice at once, less often when answers are slow, and not at all while the
// tab is hidden or the user has paused.

const SHORTEST_REST_MS = 2000;
const LONGEST_REST_MS = 15_000;
const REST_PER_ANSWER_TIME = 8;

export const polling = { isPaused: false };

/**
 * Runs `task` now, and again for as long as it returns true. Returns a function that starts over.
 * @param {AbortSignal} ended @param {(signal: AbortSignal) => Promise<boolean>} task
 */
export function poll(ended, task) {
  let round = new AbortController();
  let timer = 0;

  function stop() {
    round.abort();
    clearTimeout(timer);
  }

  function runWhenWatched() {
    if (polling.isPaused || document.hidden) timer = setTimeout(runWhenWatched, SHORTEST_REST_MS / 4);
    else run();
  }

  async function run() {
    stop();
    if (ended.aborted) return;
    round = new AbortController();
    const { signal } = round;
    const began = performance.now();
    if (!(await task(signal)) || signal.aborted) return;
    const rest = Math.max(SHORTEST_REST_MS, (performance.now() - began) * REST_PER_ANSWER_TIME);
    timer = setTimeout(runWhenWatched, Math.min(rest, LONGEST_REST_MS));
  }

  ended.addEventListener("abort", stop);
  run();
  return run;
}

/** Calls `action` once typing has stopped for a moment. @param {() => void} action */
export function debounced(action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 180);
  };
}
