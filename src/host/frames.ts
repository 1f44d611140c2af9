import type { Readable, Writable } from "node:stream";
import { limits } from "../source/limits.ts";

/** Room past the limit, for what our own scripts print after a command's output. */
const KEPT_BYTES = limits.keptOutputBytes + 256;
const STATUS_DIGITS = 3;

export interface Frame {
  /** The end of what came before the marker; empty if it went to a sink. */
  bytes: Buffer;
  status: number;
}

/** Cuts one output stream of a session into frames, each ended by the session's random marker and a status. */
export class FrameReader {
  private readonly stream: Readable;
  private readonly marker: Buffer;
  private held = Buffer.alloc(0);
  private kept: Buffer[] = [];
  private keptBytes = 0;
  private wanted?: { resolve(frame: Frame): void; sink?: Writable };

  constructor(stream: Readable, marker: string) {
    this.stream = stream;
    this.marker = Buffer.from(marker);
    stream.on("data", (chunk: Buffer) => this.take(chunk)).resume();
  }

  next(sink?: Writable): Promise<Frame> {
    return new Promise((resolve) => (this.wanted = { resolve, sink }));
  }

  /** What the unfinished frame holds. */
  soFar(): Buffer {
    return Buffer.concat([...this.kept, this.held]);
  }

  /** Lets the stream run to its end unread. */
  abandon(): void {
    this.wanted = undefined;
    this.stream.resume();
  }

  private take(chunk: Buffer): void {
    if (!this.wanted) return;
    const data = Buffer.concat([this.held, chunk]);
    const trailer = this.marker.length + STATUS_DIGITS;
    const at = data.indexOf(this.marker);
    const complete = at >= 0 && at + trailer <= data.length;
    const end = complete ? at : Math.max(0, data.length - trailer);
    this.held = complete ? Buffer.alloc(0) : data.subarray(end);
    this.keep(data.subarray(0, end), this.wanted.sink);
    if (!complete) return;
    const status = Number(data.toString("latin1", at + this.marker.length, at + trailer));
    this.wanted.resolve({ bytes: this.soFar(), status });
    this.kept = [];
    this.keptBytes = 0;
    this.abandon();
  }

  private keep(bytes: Buffer, sink?: Writable): void {
    if (sink) {
      if (sink.write(bytes) || this.stream.isPaused()) return;
      this.stream.pause();
      sink.once("drain", () => this.stream.resume());
      return;
    }
    this.kept.push(bytes);
    this.keptBytes += bytes.length;
    while (this.keptBytes - (this.kept[0]?.length ?? 0) >= KEPT_BYTES) this.keptBytes -= this.kept.shift()?.length ?? 0;
  }
}
