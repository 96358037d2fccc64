"""A vision model under plain Transformers behind /v1/chat/completions: one request at a time, without streaming.

Needs: pip install torch torchvision transformers pillow. It reads images from data URLs and fetches nothing.
"""

import argparse
import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

parser = argparse.ArgumentParser()
parser.add_argument("model")
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--port", type=int, required=True)
args = parser.parse_args()

# One tile for each image, where the default is seventeen: a CPU takes seconds for each.
processor = AutoProcessor.from_pretrained(args.model, do_image_splitting=False)
model = AutoModelForImageTextToText.from_pretrained(args.model, dtype=torch.float32)
one_at_a_time = threading.Lock()


def part_of(part):
    if part["type"] == "text":
        return part
    if part["type"] != "image_url" or not part["image_url"]["url"].startswith("data:"):
        raise ValueError("This server takes only text, and images as data URLs.")
    data = base64.b64decode(part["image_url"]["url"].partition(",")[2])
    return {"type": "image", "image": Image.open(io.BytesIO(data)).convert("RGB")}


def message_of(message):
    content = message["content"]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {"role": message["role"], "content": [part_of(part) for part in parts]}


def complete(request):
    messages = [message_of(message) for message in request["messages"]]
    limit = request.get("max_tokens") or 256
    with one_at_a_time:
        inputs = processor.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        )
        least = limit if request.get("ignore_eos") else 0
        output = model.generate(**inputs, max_new_tokens=limit, min_new_tokens=least, do_sample=False)
    prompt_tokens = inputs["input_ids"].shape[1]
    tokens = output[0, prompt_tokens:]
    message = {"role": "assistant", "content": processor.decode(tokens, skip_special_tokens=True)}
    return {
        "choices": [{"message": message, "finish_reason": "length" if len(tokens) == limit else "stop"}],
        "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": len(tokens)},
    }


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
        if self.path != "/v1/chat/completions":
            return self.answer(404, {"error": "This server only chats."})
        try:
            self.answer(200, complete(json.loads(body)))
        except (ValueError, OSError) as error:
            self.answer(400, {"error": str(error)})


ThreadingHTTPServer((args.host, args.port), Handler).serve_forever()
