// Gives y and its error at a typed x: from the panels that calculator.py made, or from the formula.
(() => {
  "use strict";
  const { calculator } = JSON.parse(document.getElementById("contents").textContent);
  if (!calculator) return;
  const fields = [...document.querySelectorAll("#calculator input")];
  const answers = [...document.querySelectorAll(".answer")];
  const problem = document.getElementById("problem");

  const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
  const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::([0-5]\d(?:\.\d+)?))?\s*(Z|[-+]\d\d:\d\d)?)?$/;

  function readNumber(text) {
    const plain = text.replaceAll("−", "-");
    return NUMBER.test(plain) ? Number(plain) : NaN;
  }

  // Days since 1970. A date with no zone is in UTC.
  function readDate(text) {
    const [, day, time = "00:00", seconds = 0, zone = "Z"] = DATE.exec(text) ?? [];
    if (!day || !new Date(day).toJSON()?.startsWith(day)) return NaN; // such as 30 February
    return (Date.parse(`${day}T${time}${zone}`) / 1000 + Number(seconds)) / 86400;
  }

  function read(input, text) {
    const end = input.ends.indexOf(text);
    if (end >= 0) return end ? input.high : input.low;
    const x = input.dated ? readDate(text) : readNumber(text);
    if (Number.isNaN(x)) {
      throw new RangeError(`For ${input.name}, type a ${input.dated ? "date" : "number"} such as ${input.start}.`);
    }
    if (x < input.low || x > input.high) {
      throw new RangeError(`That is outside the data: ${input.name} runs from ${input.ends.join(" to ")}.`);
    }
    return x;
  }

  function unpack(text) {
    return new Float64Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
  }

  // A function of u that gives each row's Chebyshev sum on the panel that holds u.
  function piecewise(packed) {
    const [edges, coefficients] = [unpack(packed.edges), unpack(packed.coefficients)];
    const { terms } = calculator;
    const size = coefficients.length / (edges.length - 1);
    return (u) => {
      let j = 0;
      while (j < edges.length - 2 && edges[j + 1] <= u) j++;
      const t = (2 * (u - edges[j])) / (edges[j + 1] - edges[j]) - 1;
      const angle = Math.acos(Math.min(Math.max(t, -1), 1));
      const rows = Array(size / terms).fill(0);
      coefficients.subarray(j * size, (j + 1) * size).forEach((coefficient, k) => {
        rows[Math.floor(k / terms)] += coefficient * Math.cos((k % terms) * angle);
      });
      return rows;
    };
  }

  function fromPanels(curve) {
    const rows = piecewise(curve);
    const { log, asinh, centre, unit } = calculator.axis;
    return (x) => rows(((log ? Math.log(x) : asinh ? Math.asinh(x / asinh) : x) - centre) / unit);
  }

  const curves = calculator.curves?.map(fromPanels) ?? [(...x) => [formula(...x), formula_error(...x)]];

  // To the place of the sd's third digit.
  function rounded(value, sd) {
    if (!Number.isFinite(value)) return "?";
    if (!(sd > 0)) return String(Number(value.toPrecision(12)));
    const places = 2 - Math.floor(Math.log10(sd));
    if (places >= 0 && places < 11) return value.toFixed(places);
    const digits = Math.min(Math.max(places + Math.floor(Math.log10(Math.abs(value) || sd)), 0), 15);
    const text = value.toExponential(digits);
    return places < 0 && Math.abs(value) < 1e7 ? String(Number(text)) : text;
  }

  function show(answer, [y, error, ...ends]) {
    if (Number.isNaN(y)) throw new RangeError("The curve changes too abruptly here for this page to give a value.");
    const sd = Math.max(error, 0);
    const [result, ...ranges] = answer.querySelectorAll("output");
    result.value = `${rounded(y, sd)} ± ${rounded(sd, sd)}`;
    ranges.forEach((range, j) => {
      const [low, high] = ends.slice(2 * j);
      range.value = [low, high].map((end) => rounded(end, 2.5 * (high - low))).join(" and ");
    });
  }

  function update() {
    problem.textContent = "";
    try {
      const x = calculator.inputs.map((input, j) => read(input, fields[j].value.trim()));
      curves.forEach((curve, j) => show(answers[j], curve(...x)));
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      problem.textContent = error.message;
    }
    for (const answer of answers) answer.hidden = problem.textContent !== "";
  }

  for (const field of fields) field.addEventListener("input", update);
  update();
})();
