"""Trains the detector and the window sampler together, and rebuilds them for export."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from edgeagent.api import Arrays, Exported, Graph, Training, require_device
from edgeagent_contextda.domains import EPISODE, check, source_domain, target_domain
from edgeagent_contextda.losses import Machine, judge_pairs
from edgeagent_contextda.networks import Networks, code_size, view_count
from edgeagent_contextda.options import ContexTDAOptions
from edgeagent_contextda.sampler import Policy, Sampler
from edgeagent_contextda.scores import by_history, combine
from edgeagent_contextda.views import Frame

PAIRS = 64
SUMMARY_WINDOWS = 4000  # of each source, for what the bundle remembers of it


def _served(networks: Networks, policy: Policy) -> nn.ModuleDict:
    return nn.ModuleDict(
        {
            "encoder": networks.coders[0][0],
            "decoder": networks.coders[0][1],
            "classifier": networks.classifier,
            "policy": policy,
        }
    )


class ContexTDATrainer:
    def __init__(self, options: ContexTDAOptions) -> None:
        self.options = options

    def fit(self, job: Training) -> Arrays:
        options = self.options
        check(job, options)
        device = torch.device(require_device(job.device, torch.cuda.is_available))
        random = np.random.default_rng(job.seed)
        torch.manual_seed(job.seed)

        rows = np.concatenate(job.series)
        frame = Frame.fit(rows, options.relative)
        domains = [target_domain(job.series, frame, options, random)]
        domains += [source_domain(source, len(rows), options, random) for source in job.sources]
        layouts = [job.channels, *(source.channels for source in job.sources)]
        owners = [layouts.index(names) if options.share else own for own, names in enumerate(layouts)]
        distinct = sorted(set(owners))
        networks = Networks([len(layouts[owner]) for owner in distinct], options).to(device)
        target, *sources = (
            Machine(domain, networks, distinct.index(owner), device)
            for domain, owner in zip(domains, owners, strict=True)
        )
        sampler = Sampler(Policy(options).to(device), options)

        self._train(networks, sampler, sources, target, job)
        allowance = self._stand_in_for(sources, sampler) * by_history(len(rows), short=4, long=1)
        served = _served(networks, sampler.policy).state_dict()
        weights = {name: array.cpu().numpy() for name, array in served.items()}
        weights |= {"drifts": frame.drifts, "scales": frame.scales}
        if options.habits:
            weights["usual"] = frame.sizes(frame.views(rows)[0]).mean(axis=0)
        return weights | {"allowance": np.array(allowance), "history": np.array(len(rows))}

    @torch.no_grad()
    def _stand_in_for(self, sources: Sequence[Machine], sampler: Sampler) -> float:
        """Give the policy the sources' commonest length and mean normal code. Returns a unit of allowance.

        That is the sources' mean score when healthy and rehearsing the target's short history. Added to
        the target's scores, it keeps a few calm held-back rows from setting a threshold that the next
        ordinary day would cross.
        """
        choice = int(sampler.source_counts.argmax())
        codes, scores = [], []
        for source in sources:
            ends = source.starts[~(source.planted | source.faulty)[source.starts]]
            ends = ends[:: 1 + len(ends) // SUMMARY_WINDOWS]
            seen = source.look(ends, torch.full_like(ends, self.options.lengths[choice]))
            codes.append(seen.code[seen.normal])
            error, odds = (part[seen.normal].cpu().numpy() for part in (seen.error, seen.odds))
            scores.append(combine(error, odds, self.options))
        sampler.policy.source_choice[:] = choice
        sampler.policy.source_code[:] = torch.cat(codes).mean(0)
        return float(np.concatenate(scores).mean()) if self.options.rehearse else 0

    def _train(
        self, networks: Networks, sampler: Sampler, sources: Sequence[Machine], target: Machine, job: Training
    ) -> None:
        options = self.options
        optimiser = torch.optim.Adam(networks.parameters(), options.rate, fused=True)
        lengths = torch.tensor(options.lengths, device=job.device)
        choices = len(lengths)
        both_longest = torch.full((PAIRS,), choices**2 - 1, device=job.device)
        state = torch.empty(0)
        for step in job.progress(range(options.steps)):
            episode, moved = divmod(step, EPISODE)
            source = sources[episode % len(sources)]
            if not moved:
                source_ends, target_ends = source.jump(PAIRS), target.jump(PAIRS)
            actions = sampler.choose(state, step) if moved else both_longest
            theirs = source.look(source_ends + moved, lengths[actions // choices])
            ours = target.look(target_ends + moved, lengths[actions % choices])
            loss, rewards = judge_pairs(theirs, ours, networks.discriminator, options)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            following = torch.cat([theirs.code, ours.code], dim=1).detach()
            if moved:
                sampler.learn(state, actions, rewards, following)
            state = following

    def export(self, weights: Arrays, channels: int) -> Exported:
        options = self.options
        served = _served(Networks([channels], options), Policy(options)).eval()
        served.load_state_dict({name: torch.tensor(weights[name]) for name in served.state_dict()})

        def window(size: int, random: np.random.Generator) -> Arrays:
            shape = (size, options.window, view_count(options) * channels)
            return {"window": 2 * random.standard_normal(shape, dtype=np.float32)}

        def code(size: int, random: np.random.Generator) -> Arrays:
            return {"code": random.uniform(-1, 1, (size, code_size(options))).astype(np.float32)}

        def decoded(size: int, random: np.random.Generator) -> Arrays:
            return (
                code(size, random) | window(size, random) | {"lengths": random.choice(options.lengths, size)}
            )

        graphs = {
            "encoder": Graph(served["encoder"], window, ["codes"]),
            "decoder": Graph(served["decoder"], decoded, ["errors", "rebuilt"]),
            "classifier": Graph(served["classifier"], code, ["odds"]),
            "policy": Graph(served["policy"], code, ["values"]),
        }
        measured = sorted(weights.keys() - served.state_dict())
        return Exported(graphs, {name: weights[name] for name in measured})
