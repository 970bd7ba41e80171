/** The file of `sqlite:FILE` or of a bare path, read as a sink's address is. */
export async function sqlitePath(address: string): Promise<string> {
  const { resolvePath } = await import("../sinks/local-file.js");
  return resolvePath(address.replace(/^sqlite:(\/\/)?/, ""));
}
