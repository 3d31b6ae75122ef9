// Slow to load, so commands import it only when they need it. Importing the library's own index lazily would
// make the bundler keep all of it in one cycle of chunks.
export {
  DECLARATIONS_HEADER,
  declarationsOf,
  decodeText,
  formatProblem,
  loadFolder,
} from '@belay/definitions';
