import type { IncomingMessage } from "node:http";
import { finished } from "node:stream/promises";
import type { ApiResponse } from "./types.ts";

export async function readAnswer(response: IncomingMessage): Promise<ApiResponse> {
  const chunks: Buffer[] = [];
  await finished(response.on("data", (chunk: Buffer) => chunks.push(chunk)));
  const text = Buffer.concat(chunks).toString();
  const isJson = text !== "" && response.headers["content-type"]?.includes("json");
  return { status: response.statusCode ?? 0, body: isJson ? parse(text) : text };
}

/** Hands over each line of a good answer as it comes. If `take` throws, the stream ends with that error. */
export async function readLines(response: IncomingMessage, take: (value: unknown) => void): Promise<ApiResponse> {
  if (response.statusCode !== 200) return readAnswer(response);
  let rest = "";
  await new Promise((resolve, reject) => {
    finished(response).then(resolve, reject);
    response.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop() ?? "";
      try {
        for (const line of lines) if (line) take(parse(line));
      } catch (error) {
        response.removeAllListeners("data");
        reject(error);
      }
    });
  });
  return { status: 200, body: "" };
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, which may be a Secret.
    throw new Error("its answer is not valid JSON");
  }
}
