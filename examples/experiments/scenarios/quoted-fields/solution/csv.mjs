export function row(fields) {
  const texts = fields.map((field) => String(field ?? ""));
  return texts.map((text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text)).join(",") + "\r\n";
}
