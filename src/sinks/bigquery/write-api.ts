// The Storage Write API, driven directly: the stock writer resolves refused appends, and can mismatch replies.
import { v1 } from "@google-cloud/bigquery-storage";
import { type CancellableStream, googleAuthLibrary, grpc, routingHeader } from "google-gax";
import type { Row } from "../../rows/row.js";
import type { Table } from "../../rows/table.js";
import { TransientError } from "../../support/errors.js";
import type { DatasetAddress } from "./address.js";
import { withDeadline } from "./deadline.js";
import { encodingOf } from "./encode.js";
import { type AppendResponse, failureOf, refusalOf, StreamEnded, UnexplainedRefusal } from "./write-errors.js";

/** One request. It is only ever sent again unchanged, because the server compares offsets and not rows. */
export interface Append {
  readonly offset: number;
  readonly rows: Row[];
  readonly encoded: Uint8Array[];
}

export class WriteApi {
  private readonly client: v1.BigQueryWriteClient;
  private readonly connections = new Map<string, Connection>();
  /** The tables whose stream was given up over an unexplained refusal, and that have taken no row since. */
  private readonly doubted = new Set<Table>();

  constructor(
    private readonly address: DatasetAddress,
    private readonly signal: AbortSignal,
  ) {
    const [host, port] = address.emulator?.grpc.split(":") ?? [];
    this.client = new v1.BigQueryWriteClient({
      projectId: address.project,
      ...(host && {
        apiEndpoint: host,
        port: Number(port),
        sslCreds: grpc.credentials.createInsecure(),
        authClient: new googleAuthLibrary.PassThroughClient(),
      }),
    });
  }

  /** Gives the name of a stream whose rows are visible once they are acknowledged. */
  async createStream(table: string): Promise<string> {
    const { project, dataset } = this.address;
    const parent = `projects/${project}/datasets/${dataset}/tables/${table}`;
    const [{ name }] = await this.call(`open a stream to ${table}`, (options) =>
      this.client.createWriteStream({ parent, writeStream: { type: "COMMITTED" } }, options),
    );
    return name as string;
  }

  /** No append lands after this, however late. Gives the stream's number of rows, unless it had already ended. */
  async finalize(name: string): Promise<number | undefined> {
    try {
      const [{ rowCount }] = await this.call("finalize a stream", (options) =>
        this.client.finalizeWriteStream({ name }, options),
      );
      return Number(rowCount);
    } catch (error) {
      if (error instanceof StreamEnded) return undefined;
      throw error;
    }
  }

  /** Sends the whole queue at once, and takes from it what is acknowledged. */
  async drain(table: Table, stream: string, queue: Append[]): Promise<void> {
    const connection = this.connectionTo(table, stream);
    try {
      for (const reply of queue.map((append) => connection.send(append))) {
        const response = await this.within(`append to ${table.name}`, reply);
        const refusal = refusalOf(response, (queue[0] as Append).rows);
        if (refusal) throw refusal;
        queue.shift();
        this.doubted.delete(table);
      }
    } catch (error) {
      // Replies are matched by their order, so a connection that still owes some is of no further use.
      connection.close();
      if (!(error instanceof UnexplainedRefusal) || this.doubted.has(table)) throw error;
      this.doubted.add(table);
      throw new StreamEnded(error.message, { cause: error });
    }
  }

  disconnect(): void {
    for (const connection of this.connections.values()) connection.close();
    this.connections.clear();
  }

  async close(): Promise<void> {
    this.disconnect();
    // It only fails by repeating that it could not start.
    await this.client.close().catch(() => {});
  }

  private connectionTo(table: Table, stream: string): Connection {
    let connection = this.connections.get(stream);
    if (!connection?.isOpen) {
      const headers = { "x-goog-request-params": routingHeader.fromParams({ write_stream: stream }) };
      const call = this.client.appendRows({ retry: null, otherArgs: { headers } });
      connection = new Connection(call, table, stream);
      this.connections.set(stream, connection);
    }
    return connection;
  }

  private call<T>(action: string, send: (options: { timeout: number; retry: null }) => Promise<T>): Promise<T> {
    // If a method has to start the client, a failure to do so is an unhandled rejection.
    const reply = this.client.initialize().then(() => send({ timeout: this.address.timeoutMs, retry: null }));
    return this.within(action, reply);
  }

  private async within<T>(action: string, reply: Promise<T>): Promise<T> {
    try {
      return await withDeadline(reply, this.address.timeoutMs, this.signal);
    } catch (error) {
      this.signal.throwIfAborted();
      throw failureOf(action, error);
    }
  }
}

/** One AppendRows call. The server ends it when it has been idle, and the next append opens another. */
class Connection {
  isOpen = true;
  private isFirstRequest = true;
  private readonly waiting: { resolve(response: AppendResponse): void; reject(error: unknown): void }[] = [];

  constructor(
    private readonly call: CancellableStream,
    private readonly table: Table,
    private readonly stream: string,
  ) {
    const end = (error: unknown) => {
      this.isOpen = false;
      for (const { reject } of this.waiting.splice(0)) reject(error);
    };
    call.on("data", (response: AppendResponse) => this.waiting.shift()?.resolve(response));
    call.on("error", end);
    call.on("end", () => end(new TransientError("The server closed the connection.")));
  }

  send({ offset, encoded }: Append): Promise<AppendResponse> {
    const writerSchema = this.isFirstRequest ? { protoDescriptor: encodingOf(this.table).descriptor } : undefined;
    this.isFirstRequest = false;
    const reply = new Promise<AppendResponse>((resolve, reject) => this.waiting.push({ resolve, reject }));
    // Nobody awaits the replies that follow a failure.
    reply.catch(() => {});
    this.call.write({
      writeStream: this.stream,
      offset: { value: offset },
      protoRows: { writerSchema, rows: { serializedRows: encoded } },
    });
    return reply;
  }

  close(): void {
    this.isOpen = false;
    this.call.cancel();
  }
}
