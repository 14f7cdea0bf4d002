"""The window sampler: a DQN whose action is the next (source, target) pair of window lengths."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from edgeagent_contextda.networks import code_size, perceptron
from edgeagent_contextda.options import ContexTDAOptions

MEMORY = 10_000
BATCH = 64
DISCOUNT = 0.9
COPY_EVERY = 100
RATE = 1e-3
LEAST_EXPLORATION = 0.05


class Policy(nn.Module):
    """The Q-network, with what stands in for the source when only the target is there."""

    source_code: Tensor
    source_choice: Tensor

    def __init__(self, options: ContexTDAOptions) -> None:
        super().__init__()
        self.choices = len(options.lengths)
        self.values = perceptron(2 * code_size(options), 2 * options.hidden, self.choices**2)
        self.register_buffer("source_code", torch.zeros(code_size(options)))
        self.register_buffer("source_choice", torch.zeros(1, dtype=torch.long))

    def forward(self, code: Tensor) -> Tensor:
        """The value of each next target length, with the source held at its commonest: (N, lengths)."""
        values = self.values(torch.cat([self.source_code.expand_as(code), code], dim=1))
        held: Tensor = values.reshape(-1, self.choices, self.choices).index_select(1, self.source_choice)
        return held[:, 0]


class Sampler:
    """Chooses lengths for the training loop and learns from what came of them."""

    def __init__(self, policy: Policy, options: ContexTDAOptions) -> None:
        self.policy, self.steps = policy, options.steps
        self.learns = options.policy == "learned" and policy.choices > 1
        self.steady = deepcopy(policy.values)
        self.optimiser = torch.optim.Adam(policy.parameters(), RATE, fused=True)
        self.memory: list[Tensor] = []  # states, actions, rewards and next states
        self.stored = self.updates = 0
        self.source_counts = torch.zeros(policy.choices, device=policy.source_code.device)

    @torch.no_grad()
    def choose(self, state: Tensor, step: int) -> Tensor:
        """An action per state: the source's choice times the number of lengths, plus the target's."""
        choices, device = self.policy.choices, state.device
        actions = torch.randint(choices**2, (len(state),), device=device)
        if self.learns:
            exploration = max(LEAST_EXPLORATION, 1 - 2 * step / self.steps)
            explore = torch.rand(len(state), device=device) < exploration
            actions = torch.where(explore, actions, self.policy.values(state).argmax(1))
        if 2 * step >= self.steps:
            self.source_counts += (actions[:, None] // choices == torch.arange(choices, device=device)).sum(0)
        return actions

    def learn(self, *transition: Tensor) -> None:
        """Remember a batch of (state, action, reward, next state), and take one step."""
        if not self.learns:
            return
        if not self.memory:
            self.memory = [part.new_zeros(MEMORY, *part.shape[1:]) for part in transition]
        count, device = len(transition[0]), transition[0].device
        slots = torch.arange(self.stored, self.stored + count, device=device) % MEMORY
        for store, part in zip(self.memory, transition, strict=True):
            store[slots] = part
        self.stored += count

        drawn = torch.randint(min(self.stored, MEMORY), (BATCH,), device=device)
        state, action, reward, following = (store[drawn] for store in self.memory)
        with torch.no_grad():
            worth = reward + DISCOUNT * self.steady(following).amax(1)
        loss = smooth_l1_loss(self.policy.values(state).gather(1, action[:, None])[:, 0], worth)
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        self.optimiser.step()
        self.updates += 1
        if self.updates % COPY_EVERY == 0:
            self.steady.load_state_dict(self.policy.values.state_dict())
