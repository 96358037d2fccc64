# Unverified: written against the source of SkyPilot 0.14.1, and never run against a cloud. It spends money.
name: skypilot-l4
question: Can Qwen2.5 1.5B carry 32 concurrent chats on one rented L4?
maxCost: 5

hosts:
  l4:
    provider: command
    acquire: [node, sky.mjs, acquire, --gpus, "L4:1", --infra, aws]
    list: [node, sky.mjs, list]
    renew: [node, sky.mjs, renew]
    release: [node, sky.mjs, release]
    hourlyCost: 0.80 # Set this to your price: `sky gpus list L4`.

deployments:
  - model: Qwen/Qwen2.5-1.5B-Instruct
    framework: vllm
    image: vllm/vllm-openai:latest
    host: l4
    context: 4k

workloads:
  - isl: 1024
    osl: 128
    concurrency: [1, 32]

success:
  - errorRate == 0
  - ttft.p95 < 2s
