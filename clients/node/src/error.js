export class TabtraceError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {unknown} [evidence]
   */
  constructor(code, message, evidence) {
    super(message);
    this.name = "TabtraceError";
    this.code = code;
    this.evidence = evidence;
  }
}
