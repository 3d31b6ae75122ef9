// A rolldown plugin. Node 20 takes fifteen times as long over `{ ...a, b }` as over `{ b, ...a }`, because it gives each
// such object a shape of its own, which also slows all code that reads it. A leading spread of nothing avoids that, and
// changes no result.
import { parseSync, Visitor } from 'rolldown/utils';

const MAY_MATTER = /\{\s*\.\.\./;
/** The bundler would remove `...undefined`. */
const NOTHING = '...globalThis.undefined, ';

export const quickSpreads = {
  name: 'quick-spreads',
  transform: {
    filter: { id: /\.[cm]?[jt]s$/, code: MAY_MATTER },
    handler(code, id) {
      const places = [];
      new Visitor({
        ObjectExpression({ properties: [first, second] }) {
          if (first?.type === 'SpreadElement' && second) places.push(first.start);
        },
      }).visit(parseSync(id, code).program);
      const starts = [0, ...places.toSorted((a, b) => a - b)];
      return starts.map((start, index) => code.slice(start, starts[index + 1])).join(NOTHING);
    },
  },
};
