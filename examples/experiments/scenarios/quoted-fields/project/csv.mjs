export function row(fields) {
  return fields.join(",") + "\r\n";
}
