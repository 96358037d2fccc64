# vLLM in its usual container, on a machine that ssh reaches. Leave image out to run an installed vllm.
name: vllm-precisions
question: Does FP8 let one H100 carry 256 concurrent chats of Qwen3 8B?

hosts:
  h100: { provider: ssh, address: gpu-01, accelerator: H100, count: 1, hourlyCost: 2.50 }

deployments:
  - model: Qwen/Qwen3-8B
    framework: vllm
    host: h100
    image: vllm/vllm-openai:latest
    context: 4k
    params: { max-num-seqs: 256 }
    variants:
      bf16: { precision: bf16 }
      # FP8 is made from plain weights at load time. AWQ needs a checkpoint of its own.
      fp8: { precision: fp8, kvCache: fp8 }
      awq: { precision: awq, model: Qwen/Qwen3-8B-AWQ }

workloads:
  - isl: 1024
    osl: 256
    concurrency: [32, 128, 256]

success:
  - errorRate == 0
  - rule: tpot.p95 < 50ms
    where: { concurrency: 256 }
