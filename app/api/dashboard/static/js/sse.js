// Parses the gateway's event stream. EventSource would do it, but cannot send a key in a header.

/** Returns a function that takes text, cut anywhere, and gives the events that it completes. */
export function eventParser() {
  let unfinished = "";
  return (text) => {
    const frames = (unfinished + text).split("\n\n");
    unfinished = frames.pop();
    return frames.flatMap((frame) => {
      // Not a regular expression: those also end a line at U+2028, which may sit inside a JSON string.
      const lines = frame.split("\n");
      const field = (name) => lines.find((line) => line.startsWith(name))?.slice(name.length);
      const data = field("data: ");
      return data ? [{ name: field("event: ") ?? "turn", data: JSON.parse(data) }] : [];
    });
  };
}
