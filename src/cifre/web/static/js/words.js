// How numbers, pages and readings are put into words.

const whole = new Intl.NumberFormat("en");

export const count = (number, noun) => `${whole.format(number)} ${noun}${number === 1 ? "" : "s"}`;
export const brief = new Intl.NumberFormat("en", { notation: "compact" }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;

export const pageName = ({ file, page }) => (page > 1 ? `${file}, page ${page}` : file);

export const shortName = ({ file, page }) => pageName({ file: file.split(/[/\\]/).at(-1), page });

export function verdict({ status, confidence }) {
  const chance = `${Math.floor(confidence * 100)}%`;
  return { ok: `sure, ${chance}`, unsure: `unsure, ${chance}`, other: "word or mark", empty: "empty" }[
    status
  ];
}

export function errorRate({ checked, wrong, low, high, is_old }) {
  const rate = `${wrong} wrong among ${count(checked, "sampled cell")} (${percent(wrong / checked)}).`;
  const subject = is_old ? "Before reading again, the error rate was" : "The error rate of sure cells is";
  return `${rate} ${subject} ${percent(low)} to ${percent(high)}, at 95% confidence.`;
}
