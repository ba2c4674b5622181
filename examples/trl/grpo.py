"""Train a language model with TRL's GRPO to answer gymd's math tasks through a tool."""

import argparse
from typing import Any

from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template, supports_tool_calling

from gymd.trl import EnvironmentFactory, Rollout, episode_of, episode_reward


def worked_example(question: str, answer: str) -> list[dict[str, Any]]:
    call = {"type": "function", "function": {"name": "submit", "arguments": {"answer": answer}}}
    return [
        {"role": "user", "content": question},
        {"role": "assistant", "content": "", "tool_calls": [call]},
    ]


# The examples show the form of a call to a model that was not trained to make one.
PROMPT = [
    {"role": "system", "content": "Answer with the submit tool."},
    *worked_example("What is 2 + 5?", "7"),
    *worked_example("What is 9 + 4?", "13"),
    {"role": "user", "content": ""},  # each reset adds its question here
]


def printed_reward(environments: list[Rollout], **_: Any) -> list[float | None]:
    """episode_reward, with a line that shows what the server saw of the group."""
    rewards = episode_reward(environments)
    steps = [episode_of(rollout).steps for rollout in environments]
    print(f"calls to gymd: {steps}, rewards: {rewards}", flush=True)
    return rewards


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tasks", type=int, default=8, help="how many of the server's to use")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--output", default="grpo-output")
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    if not supports_tool_calling(tokenizer):
        # SmolLM2's template has no tools. This one does, and has the same markers of turns.
        tokenizer.chat_template = qwen2_5_chat_template

    rows = [{"prompt": PROMPT, "task_index": index} for index in range(args.tasks)]
    config = GRPOConfig(
        output_dir=args.output,
        max_steps=args.steps,
        num_generations=4,
        per_device_train_batch_size=4,
        max_completion_length=96,
        max_tool_calling_iterations=1,
        temperature=0.7,
        use_cpu=True,  # on a GPU, remove this line and the next
        bf16=False,  # TRL's default is very slow on a CPU that lacks instructions for it
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    with EnvironmentFactory(args.url, tools=["submit"]) as factory:
        GRPOTrainer(
            model=args.model,
            processing_class=tokenizer,
            args=config,
            train_dataset=Dataset.from_list(rows),
            environment_factory=factory,
            reward_funcs=printed_reward,
        ).train()


if __name__ == "__main__":
    main()
