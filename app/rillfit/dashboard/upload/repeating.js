// Writes that are sent again when their reply is lost, and applied once.

const RETRY_SECONDS = [0.25, 0.5, 1, 2, 4, 8, 15];

export const isTemporary = (error) => [0, 408, 502, 503, 504].includes(error.status);

// After any other failure, the write may have been applied.
export const wasRefused = (error) => error.status >= 400 && error.status < 500;

export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const keyed = (key) => ({ "Idempotency-Key": key });

export async function retried(send, stopped = null, isWorthIt = isTemporary) {
  for (const seconds of RETRY_SECONDS) {
    try {
      return await send();
    } catch (error) {
      if (stopped?.aborted || !isWorthIt(error)) throw error;
      await new Promise((resolve) => {
        setTimeout(resolve, 1000 * seconds);
        stopped?.addEventListener("abort", resolve);
      });
      if (stopped?.aborted) throw error;
    }
  }
  return send();
}
