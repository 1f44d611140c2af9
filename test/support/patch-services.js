// The Alertmanager and the load balancer of examples/os-patch.yaml. Prints their addresses, then a line a request.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

async function serve(answer) {
  const server = createServer(async (request, response) => {
    const [status, line, body = {}] = answer(request, JSON.parse((await text(request)) || "{}")) ?? [
      400,
      "bad request",
    ];
    console.log(line);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

const silenced = [];

const alertmanager = await serve(({ method, url }, { matchers, startsAt, endsAt }) => {
  if (method === "POST" && url === "/api/v2/silences" && Date.parse(endsAt) > Date.parse(startsAt)) {
    return [200, `silence ${matchers[0].value}`, { silenceID: String(silenced.push(matchers[0].value) - 1) }];
  }
  const node = silenced[/^\/api\/v2\/silence\/(\d+)$/.exec(url)?.[1]];
  return method === "DELETE" && node ? [200, `unsilence ${node}`] : undefined;
});

const balancer = await serve(({ method, url, headers }, { state }) => {
  const allowed = method === "PUT" && headers.authorization === `Bearer ${process.argv[2]}`;
  return allowed ? [200, `${state} ${url.replace("/backends/", "")}`] : undefined;
});

console.log(JSON.stringify({ alertmanager, balancer }));
