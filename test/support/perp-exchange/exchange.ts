// A seeded perp exchange that speaks the provisional wire. It is written from that wire's README.md and shares
// nothing with the folds: its truth is its own state at each block's end.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { CHAIN_ID, Chain } from "./chain.js";
import { entitiesOf } from "./entities.js";
import { answersOf } from "./getters.js";
import { deployBook, deployEngine, OPERATING } from "./operators.js";
import { TRADING } from "./traders.js";
import { Venue } from "./venue.js";

const MOVES = [...TRADING, ...OPERATING].flatMap(([weight, move]) => Array(weight * 2).fill(move));

/** Writes a recording that `loadRecording` reads. Gives the names of the cases reached, and the decoys' addresses. */
export function recordExchange(folder, { seed, blocks = 160 }) {
  const chain = new Chain(seed);
  const [main, second, decoy] = [true, true, false].map((listed) => new Venue(chain, { listed }));
  const [venues, listed] = [
    [main, second, decoy],
    [main, second],
  ];
  second.neighbour = main;
  const seal = () =>
    chain.seal(
      listed.flatMap((venue) => [...entitiesOf(venue)]),
      venues.flatMap((venue) => [...answersOf(venue)]),
    );

  while (chain.number < 2) chain.seal([], []);
  for (const venue of venues) launch(venue, venue === main ? [1, 2, 3] : [1]);
  seal();
  while (chain.number < blocks) {
    // A second engine takes over a market, under the same id.
    if (chain.number === Math.floor(blocks / 3)) {
      chain.beginTransaction();
      deployBook(deployEngine(main, [1, 2])[0]);
    }
    if (chain.chance(0.9)) playBlock(chain, [main, main, main, main, main, main, second, second, decoy]);
    for (const venue of listed) noteRoutes(venue);
    seal();
  }

  write(folder, chain, { chainId: CHAIN_ID, contracts: listed.flatMap((venue) => venue.manifestEntries()) });
  return { reached: chain.reached, decoys: [decoy.core, ...decoy.proxies].map(({ address }) => address) };
}

function launch(venue, marketIds) {
  venue.chain.beginTransaction();
  for (const contract of venue.proxies) contract.deployAsProxy();
  for (const market of deployEngine(venue, marketIds)) deployBook(market);
}

function playBlock(chain, venues) {
  chain.beginTransaction();
  for (let left = chain.between(1, 12); left > 0; left--) {
    const venue = chain.pick(venues);
    (venue.postponed.shift() ?? chain.pick(MOVES))(venue);
    if (chain.chance(0.7)) chain.beginTransaction();
  }
}

function noteRoutes(venue) {
  for (const book of venue.books) {
    const mirrored = venue.router.mirror.get(book.market.id) === book;
    if (book.authorized && !mirrored && book.lastTrade) venue.reach("trades on a book that the router does not mirror");
    if (!book.authorized && mirrored && book.orders.length > 0) venue.reach("a stale router mirror");
    if (book.lastTrade && book.lastTrade.price !== book.market.lastTradePrice)
      venue.reach("a last price that is not a book's observation");
  }
}

function write(folder, { blocks, truth }, manifest) {
  const gzipLines = (lines) => gzipSync(lines.map((line) => `${JSON.stringify(line)}\n`).join(""), { level: 1 });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "deployment.json"), JSON.stringify(manifest, null, 2));
  writeFileSync(join(folder, "chain.jsonl.gz"), gzipLines(blocks));
  writeFileSync(join(folder, "truth.jsonl.gz"), gzipLines(truth));
}
