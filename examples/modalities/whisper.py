"""Whisper under plain Transformers behind /v1/audio/transcriptions, one clip of up to 30 s at a time.

Needs: pip install torch transformers. It reads 16-bit WAV files.
"""

import argparse
import io
import json
import threading
import wave
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy
from transformers import AutoProcessor, WhisperForConditionalGeneration

RATE = 16_000

parser = argparse.ArgumentParser()
parser.add_argument("model")
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--port", type=int, required=True)
args = parser.parse_args()

processor = AutoProcessor.from_pretrained(args.model)
model = WhisperForConditionalGeneration.from_pretrained(args.model)
one_at_a_time = threading.Lock()


def samples_of(file):
    """One channel at the model's rate."""
    with wave.open(io.BytesIO(file)) as clip:
        if clip.getsampwidth() != 2:
            raise wave.Error("only 16-bit samples are read")
        frames = numpy.frombuffer(clip.readframes(clip.getnframes()), "<i2").reshape(-1, clip.getnchannels())
        count = round(len(frames) * RATE / clip.getframerate())
    spectrum = numpy.fft.rfft(frames.mean(axis=1) / 32768)
    return numpy.fft.irfft(spectrum, count) * count / len(frames)


def transcribe(form):
    features = processor(samples_of(form["file"]), sampling_rate=RATE, return_tensors="pt").input_features
    language = form["language"].decode() if "language" in form else None
    with one_at_a_time:
        tokens = model.generate(features, language=language, max_new_tokens=128)
    return processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, reply):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def do_GET(self):
        self.answer(200 if self.path == "/health" else 404, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path != "/v1/audio/transcriptions":
            return self.answer(404, {"error": "This server only transcribes."})
        parts = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
        form = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in parts.get_payload()
        }
        try:
            self.answer(200, {"text": transcribe(form)})
        except wave.Error as error:
            self.answer(400, {"error": f"Cannot read the clip: {error}"})


ThreadingHTTPServer((args.host, args.port), Handler).serve_forever()
