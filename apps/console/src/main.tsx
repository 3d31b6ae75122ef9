import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { queries } from './api.ts';
import { App } from './shell/app.tsx';
import { keepPlaces } from './shell/place.ts';

keepPlaces();
createRoot(document.querySelector('#root') ?? document.body).render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
);
