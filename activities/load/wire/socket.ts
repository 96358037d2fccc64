import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { Client } from 'undici';
import type { Route } from './route.js';

/** The bytes are the caller's to keep. */
type OnRead = (bytes: Buffer) => void;

/** One buffer takes every plain socket's reads, which spares each read an allocation and the stream machinery. */
const landing = Buffer.allocUnsafeSlow(65_536);

function copyOut(length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  landing.copy(bytes, 0, 0, length);
  return bytes;
}

const hostOf = (url: URL) => url.hostname.replace(/^\[|\]$/g, '');
const portOf = (url: URL) => Number(url.port) || (url.protocol === 'https:' ? 443 : 80);

async function tunnel(proxy: NonNullable<Route['proxy']>, to: URL, signal: AbortSignal): Promise<Socket> {
  const client = new Client(proxy.origin);
  const path = `${to.hostname}:${portOf(to)}`;
  try {
    const { statusCode, socket } = await client.connect({
      path,
      headers: { host: path, ...proxy.headers },
      signal,
    });
    if (statusCode === 200) return socket as Socket;
    socket.on('error', () => {}).destroy();
    throw new Error(`the proxy ${proxy.origin} answered ${statusCode}`);
  } finally {
    void client.destroy();
  }
}

async function ready(socket: Socket, event: string, signal: AbortSignal): Promise<Socket> {
  try {
    await once(
      socket.on('error', () => {}),
      event,
      { signal },
    );
    // Staying half open lets a connection find out whether its request was read.
    socket.allowHalfOpen = true;
    return socket.setNoDelay(true).setKeepAlive(true, 60_000);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Whether requests go to the proxy itself, naming their full URL, and not through a tunnel. */
export const isForwarded = ({ origin, proxy }: Route): boolean => proxy !== undefined && origin.startsWith('http:');

/** A socket on which a request can be written at once: connected, tunnelled and past its TLS handshake. */
export async function openSocket(route: Route, onRead: OnRead, signal: AbortSignal): Promise<Socket> {
  const { proxy } = route;
  const url = new URL(proxy && isForwarded(route) ? proxy.origin : route.origin);
  const address = { host: hostOf(url), port: portOf(url) };
  if (url.protocol === 'http:') {
    const callback = (length: number) => {
      onRead(copyOut(length));
      return true;
    };
    return ready(connect({ ...address, onread: { buffer: landing, callback } }), 'connect', signal);
  }
  const socket = connectTls({
    ...address,
    socket: proxy && !isForwarded(route) ? await tunnel(proxy, url, signal) : undefined,
    servername: isIP(address.host) ? undefined : address.host,
    ALPNProtocols: ['http/1.1'],
  });
  return ready(socket.on('data', onRead), 'secureConnect', signal);
}
