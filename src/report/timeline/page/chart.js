// The stacked timeline.

const MARGIN = { left: 64, right: 12, top: 26, bottom: 24 };
/** In pixels. Anything shorter is a tap. */
const LEAST_DRAG = 8;

/** The smallest round step that cuts `span` into at most `parts`. */
function roundStep(span, parts) {
  const power = 10 ** Math.floor(Math.log10(span / parts));
  return power * [1, 2, 5, 10].find((factor) => factor * power * parts >= span);
}

const nearestIn = (times, seconds) =>
  times.reduce((best, t, at) => (Math.abs(t - seconds) < Math.abs(times[best] - seconds) ? at : best), 0);

function chartNote(chart) {
  const notes = [`${counted(chart.times.length, "sample")}. Point or tap to read one, and drag to zoom. Keys: ← → + − Esc.`];
  if (chart.thinned) notes.push(`Old data was thinned: ${counted(chart.thinned, "sample")} dropped, peaks kept.`);
  if (chart.peak_time == null) notes.push("The peak came before the recording began.");
  else notes.push("The peak is marked at its true height, which samples can miss.");
  return notes.join(" ");
}

function showTimeline(chart) {
  if (chart.forked) {
    byId("chart").hidden = true;
    byId("chart-note").textContent = "This process was forked while it recorded, so it has no samples.";
    return;
  }
  const { times } = chart;
  const peak = report.zones[0].max;
  const layers = chart.layers.map((values, place) => ({ zone: report.zones[report.featured[place]], values }));
  if (chart.rest.some((bytes) => bytes > 0)) layers.push({ values: chart.rest });
  const name = ({ zone }) => (zone ? ownerText(zone.path) : quiet("other zones"));
  let totals = times.map(() => 0);
  for (const layer of layers) {
    layer.floor = totals;
    layer.roof = totals = totals.map((below, at) => below + layer.values[at]);
  }

  const canvas = byId("chart").querySelector("svg");
  const tip = byId("tip");
  const cursor = svg("rect", { class: "cursor", y: MARGIN.top, width: 0 });
  const whole = [0, Math.max(times.at(-1), 1e-6)];
  let [from, to] = whole;
  let right, bottom, dragStart;
  /** The sample that the tip reads out. */
  let chosen = nearestIn(times, chart.peak_time ?? 0);
  const x = (seconds) => MARGIN.left + ((seconds - from) / (to - from)) * (right - MARGIN.left);
  const timeAt = (pixel) => from + ((pixel - MARGIN.left) / (right - MARGIN.left)) * (to - from);
  const sampleAt = (pixel) => nearestIn(times, timeAt(pixel));

  function axes(top, y) {
    const parts = [];
    const byteStep = Math.max(1, 2 ** Math.ceil(Math.log2(top / 6)));
    for (let bytes = 0; bytes <= top; bytes += byteStep) {
      const label = size(bytes).replace(".0", "");
      parts.push(
        svg("line", { class: "grid", x1: MARGIN.left, x2: right, y1: y(bytes), y2: y(bytes) }),
        svg("text", { x: MARGIN.left - 8, y: y(bytes) + 4, "text-anchor": "end" }, label),
      );
    }
    const [unit, unitName] = timeUnit(to);
    const step = roundStep((to - from) / unit, Math.max(2, right / 110));
    for (let n = Math.ceil(from / unit / step); n * step * unit <= to; n++) {
      const at = x(n * step * unit);
      const anchor = at > right - 20 ? "end" : "middle";
      const label = `${+(n * step).toPrecision(10)} ${unitName}`;
      parts.push(svg("text", { x: at, y: bottom + 17, "text-anchor": anchor }, label));
    }
    return parts;
  }

  function peakMark(y) {
    const at = x(chart.peak_time);
    const anchor = at > right - 60 ? "end" : at < MARGIN.left + 60 ? "start" : "middle";
    return svg(
      "g",
      { class: "mark" },
      svg("line", { x1: at, x2: at, y1: y(peak), y2: bottom }),
      svg("circle", { cx: at, cy: y(peak), r: 4 }),
      svg("text", { x: at, y: y(peak) - 10, "text-anchor": anchor }, `peak ${size(peak)}`),
    );
  }

  function draw() {
    right = Math.max(canvas.clientWidth - MARGIN.right, MARGIN.left + 1);
    bottom = canvas.clientHeight - MARGIN.bottom;
    const visible = [...times.keys()].filter((at) => times[at] >= from && times[at] <= to);
    const marked = chart.peak_time != null && chart.peak_time >= from && chart.peak_time <= to;
    const top = Math.max(1, marked ? peak : 0, ...visible.map((at) => totals[at]));
    const y = (bytes) => bottom - (bytes / top) * (bottom - MARGIN.top);
    const edge = (levels) => visible.map((at) => `${x(times[at]).toFixed(1)},${y(levels[at]).toFixed(1)}`);
    const area = ({ zone, roof, floor }) =>
      svg("polygon", { points: [...edge(roof), ...edge(floor).reverse()].join(" "), style: `fill:${colour(zone)}` });
    cursor.setAttribute("height", bottom - MARGIN.top);
    canvas.replaceChildren(...axes(top, y), ...layers.map(area), cursor, ...(marked ? [peakMark(y)] : []));
    byId("unzoom").hidden = from === whole[0] && to === whole[1];
  }

  function showTip(at) {
    const line = (bytes, ...label) => html("div", {}, ...label, amount(bytes));
    const held = layers.filter((layer) => layer.values[at] > 0).reverse();
    tip.replaceChildren(
      line(totals[at], html("strong", {}, time(times[at]))),
      ...held.map((layer) => line(layer.values[at], swatch(layer.zone), name(layer))),
    );
    tip.hidden = false;
    chosen = at;
    const pixel = x(times[at]);
    const left = pixel > right / 2 ? pixel - tip.offsetWidth - 14 : pixel + 14;
    tip.style.left = `${Math.max(0, Math.min(left, canvas.clientWidth - tip.offsetWidth))}px`;
    fill(cursor, { x: pixel - 1, width: 2 }, []);
  }

  function hideTip() {
    tip.hidden = true;
    cursor.setAttribute("width", 0);
  }

  function zoom(start, end) {
    if (start < end) [from, to] = [start, end];
    hideTip();
    draw();
  }

  const pixelOf = (event) => Math.min(right, Math.max(MARGIN.left, event.clientX - canvas.getBoundingClientRect().left));
  canvas.onpointerdown = (event) => {
    dragStart = pixelOf(event);
    canvas.setPointerCapture(event.pointerId);
    showTip(sampleAt(dragStart));
  };
  canvas.onpointermove = (event) => {
    const pixel = pixelOf(event);
    showTip(sampleAt(pixel));
    if (dragStart != null) fill(cursor, { x: Math.min(dragStart, pixel), width: Math.abs(dragStart - pixel) }, []);
  };
  canvas.onpointerup = (event) => {
    const ends = [dragStart ?? pixelOf(event), pixelOf(event)].sort((a, b) => a - b);
    dragStart = null;
    if (ends[1] - ends[0] >= LEAST_DRAG) zoom(...ends.map((pixel) => times[sampleAt(pixel)]));
  };
  canvas.onpointercancel = canvas.onblur = () => {
    dragStart = null;
    hideTip();
  };
  // A finger leaves as soon as it lifts, before the tip can be read.
  canvas.onpointerleave = (event) => event.pointerType === "touch" || hideTip();
  byId("unzoom").onclick = canvas.ondblclick = () => zoom(...whole);

  canvas.onkeydown = (event) => {
    const [first, last] = [from, to].map((seconds) => nearestIn(times, seconds));
    const within = (at, low, high) => Math.max(low, Math.min(at, high));
    const step = event.shiftKey ? Math.ceil((last - first) / 10) : 1;
    const show = (samples) => {
      const start = within(chosen - Math.floor(samples / 2), 0, times.length - 1 - samples);
      zoom(times[start], times[Math.min(start + samples, times.length - 1)]);
    };
    const zoomIn = () => show(Math.ceil((last - first) / 2));
    const handled = onKey(event, {
      ArrowLeft: () => (chosen -= step),
      ArrowRight: () => (chosen += step),
      Home: () => (chosen = first),
      End: () => (chosen = last),
      "+": zoomIn,
      "=": zoomIn,
      "-": () => show(2 * (last - first)),
      Escape: () => zoom(...whole),
    });
    if (handled) showTip(within(chosen, nearestIn(times, from), nearestIn(times, to)));
  };

  byId("legend").append(...layers.map((layer) => html("li", {}, swatch(layer.zone), name(layer))));
  byId("chart-note").textContent = chartNote(chart);
  draw();
  onNewWidth(canvas, draw);
}
