"""A plain Transformers model behind /v1/chat/completions, one request at a time: the baseline that engines beat.

Needs: pip install torch transformers
"""

import argparse
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, TextStreamer

DTYPES = {"auto": "auto", "bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}

parser = argparse.ArgumentParser()
parser.add_argument("model")
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--port", type=int, required=True)
parser.add_argument("--precision", choices=DTYPES, default="auto")
args = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(args.model)
model = AutoModelForCausalLM.from_pretrained(args.model, dtype=DTYPES[args.precision])
model.to("cuda" if torch.cuda.is_available() else "cpu")
one_at_a_time = threading.Lock()


class TokenStreamer(TextStreamer):
    """Passes on each token as it is made. The base class holds text back until a word ends, which delays the first."""

    def __init__(self, on_text):
        super().__init__(tokenizer)
        self.on_text, self.tokens, self.sent = on_text, None, 0

    def put(self, value):
        if self.tokens is None:  # The first call brings the prompt.
            self.tokens = []
            return
        self.tokens += value.tolist()
        text = tokenizer.decode(self.tokens)
        if not text.endswith("\ufffd"):
            self.on_text(text[self.sent :])
            self.sent = len(text)

    def end(self):
        pass


def generate(request, on_text):
    """Returns the text, why it ended, and the usage."""
    inputs = tokenizer.apply_chat_template(
        request["messages"], add_generation_prompt=True, return_dict=True, return_tensors="pt"
    ).to(model.device)
    limit = request.get("max_tokens") or request.get("max_completion_tokens") or 256
    least = limit if request.get("ignore_eos") else request.get("min_tokens", 0)
    with one_at_a_time:
        output = model.generate(
            **inputs, max_new_tokens=limit, min_new_tokens=least, do_sample=False, streamer=TokenStreamer(on_text)
        )
    prompt_tokens = inputs["input_ids"].shape[1]
    tokens = output[0, prompt_tokens:]
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len(tokens)}
    return tokenizer.decode(tokens, skip_special_tokens=True), "length" if len(tokens) == limit else "stop", usage


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def start(self, status, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def event(self, **fields):
        self.wfile.write(f"data: {json.dumps(fields)}\n\n".encode())

    def do_GET(self):
        self.start(200 if self.path == "/health" else 404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path != "/v1/chat/completions":
            return self.start(404)
        request = json.loads(body)
        if not request.get("stream"):
            text, reason, usage = generate(request, lambda _: None)
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": reason}
            self.start(200)
            self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())
            return
        self.start(200, "text/event-stream")
        _, reason, usage = generate(request, lambda text: self.event(choices=[{"delta": {"content": text}}]))
        self.event(choices=[{"delta": {}, "finish_reason": reason}], usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")


ThreadingHTTPServer.request_queue_size = 1024
ThreadingHTTPServer((args.host, args.port), Handler).serve_forever()
