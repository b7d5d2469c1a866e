# shellcheck shell=bash
eval "$(troupe completion bash)"
