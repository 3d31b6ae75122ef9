import type { Attachment } from '@belay/contracts';

/** As the server's limit. Checked here too, so that a huge file is never read. */
const MOST_MIB = 20;

export function attachmentsOf(form: FormData, name: string): Promise<Attachment[]> {
  // A field with no file chosen gives one that has no name.
  const files = form.getAll(name).filter((it): it is File => it instanceof File && it.name !== '');
  if (files.reduce((sum, { size }) => sum + size, 0) > MOST_MIB * 2 ** 20)
    throw new Error(`The files together are larger than the limit of ${MOST_MIB} MiB.`);
  return Promise.all(files.map(read));
}

function read(file: File): Promise<Attachment> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener('error', () => reject(new Error(`${file.name} could not be read.`)));
    reader.addEventListener('load', () => {
      const data = typeof reader.result === 'string' ? reader.result.split(',').at(-1) : '';
      resolve({ mediaType: file.type || 'application/octet-stream', name: file.name, data: data ?? '' });
    });
    reader.readAsDataURL(file);
  });
}
