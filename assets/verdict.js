// The answer in a sentence, and the headline figures, looked up for the sliders' values.

views.verdict = (root, data) => {
  root.classList.add("av-verdict");
  root.replaceChildren();
  const sentence = make(data.compact ? "h3" : "h2", "av-sentence", root);
  const row = make("div", `av-stats ${data.compact ? "av-compact" : ""}`, root);
  const tiles = [];
  follow(root, () => {
    const [words, stats] = headline(data.grid, stop(data.grid.deltas, "delta", data), stop(data.grid.epsilons, "epsilon", data), data.costs);
    if (data.sizes) stats.push(sizeStat(data.sizes));
    sentence.textContent = words;
    stats.forEach(([name, title, value, detail, help], index) => {
      const tile = (tiles[index] ||= make("div", "av-stat", row));
      tile.replaceChildren();
      Object.assign(tile, { title: help }).dataset.stat = name;
      make("span", "av-label", tile, title);
      make("strong", "", tile, value);
      make("small", "", tile, detail);
    });
  });
};

function headline(grid, d, e, costs) {
  const [trusted, known, failed] = [grid.trusted, grid.trustedLabelled, grid.trustedFailed].map((table) => table[d][e]);
  const between = (bounds) => `${percent(bounds[0][d][e])} to ${percent(bounds[1][d][e])}`;
  const coverage = percent(trusted / grid.rows);
  const expected = percent(grid.expectedUnlabelled[d][e] / trusted);
  const failures = grid.failedRows[d];

  let words = `${coverage} of inputs are trusted, and the model fails on ${percent(failed / known)} of those.`;
  if (!known) words = `${coverage} of inputs are trusted; their scores expect ${expected} of those to fail.`;
  if (!trusted) words = "No input is trusted at this threshold.";

  const interval = " The range is a 95% interval.";
  const stats = [
    ["trusted", "Trusted", coverage, `${count(trusted)} of ${count(grid.rows)} · ${between(grid.coverageBounds)}`, "Inputs that score above ε." + interval],
  ];
  const riskHelp = "Trusted inputs whose error is not below δ." + interval;
  if (known) {
    stats.push(["risk", "Errors among the trusted", percent(failed / known), `${count(failed)} of ${count(known)} · ${between(grid.riskBounds)}`, riskHelp]);
  } else if (trusted) {
    stats.push(["risk", "Expected errors among the trusted", expected, "from the scores alone: no labels", "One less the mean score."]);
  } else {
    stats.push(["risk", "Errors among the trusted", "none trusted", "lower ε to trust some", riskHelp]);
  }
  if (grid.labelledRows) {
    const caught = failures ? [percent(1 - failed / failures), `${count(failures - failed)} of ${count(failures)} failures`] : ["no failures", "nothing to catch"];
    stats.push(["caught", "Failures caught", ...caught, "Failed inputs that are not trusted, and so go to review."]);
    const all = `${count(failures)} of ${count(grid.labelledRows)} labelled`;
    stats.push(["failing", "Errors if all were trusted", percent(failures / grid.labelledRows), all, "How often the model fails with no threshold."]);
  } else {
    stats.push(["review", "Sent to review", count(grid.rows - trusted), `of ${count(grid.rows)} inputs`, "Inputs that are not trusted."]);
  }
  if (costs) stats.push(costStat(grid, d, e, costs));
  return [words, stats];
}

// A regression's, from alice_viz.tables.predictions.size_tile.
function sizeStat({ mae, rmse }) {
  const help = "The mean absolute error of all labelled rows. The root mean squared error (RMSE) weighs large errors more.";
  return ["size", "Mean error (MAE)", mae, `RMSE ${rmse}`, help];
}

// Trusted rows without a label fail as their scores expect.
function costStat(grid, d, e, costs) {
  const totals = grid.epsilons.map((_, i) => {
    const trusted = grid.trusted[d][i];
    const errors = grid.trustedFailed[d][i] + grid.expectedUnlabelled[d][i];
    return (1000 * (costs.error * errors + costs.review * (grid.rows - trusted))) / grid.rows;
  });
  const least = Math.min(...totals);
  const money = (value) => value.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 2 : 0 });
  const detail = `cheapest: ${money(least)} at ε = ${shown(grid.epsilons[totals.indexOf(least)])}`;
  return ["cost", "Cost for 1,000 inputs", money(totals[e]), detail, "Errors among the trusted, plus a review of every other input."];
}
