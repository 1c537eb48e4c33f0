"""Training steps on the engine: one program fetches a batch, runs forward and back, and moves the weights."""

import functools
import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import DTypeLike

from cifre.engine.gradients import Gradients
from cifre.engine.host import LANES
from cifre.engine.kernels import updates
from cifre.engine.memory import Array, Weights, zeros
from cifre.engine.program import Program
from cifre.engine.stages import WORTH_SHARING, Call
from cifre.nn.augmentation import Augment
from cifre.nn.feeds import Feed, Scorer
from cifre.nn.optimizers import Optimizer
from cifre.nn.passes import Learning, Pass, Shape
from cifre.nn.rewrites import pool_first
from cifre.nn.tasks import Targets

if TYPE_CHECKING:
    from cifre.nn.network import Network

PLANS_KEPT = 16
UPDATE_CYCLES = 8
"""What an optimiser spends on one vector of weights."""
SPARSE_SHARE = 0.3
"""With fewer of their values than this not zero, samples repay the search for them."""


@dataclass
class Method:
    """What decides a step, apart from its batch and rate."""

    network: "Network"
    optimizer: Optimizer
    augment: Augment | None = None
    average: float = 0

    def __post_init__(self) -> None:
        self.seed = [self.network.seed, self.network.fits]
        self.slots = self.optimizer.slots + (("average",) if self.average else ())


class Stepper(Protocol):
    """Takes steps on some device. Its state is arrays with names of the form `slot/parameter`."""

    def prepare(self, x: Array, batch: int) -> object:
        """Do whatever compiling such batches need."""

    def run(self, x: Array, targets: Targets, order: Array, rates: Array, clock: int) -> float:
        """Step on the samples in each row of `order`, counting from `clock`; return their total cost."""

    def publish(self) -> None:
        """Bring the network's parameters up to date."""

    def state(self) -> dict[str, Array]: ...

    def restore(self, state: dict[str, Array]) -> None:
        """Take up that state, and the network's present parameters."""


class EngineStepper:
    """With `inspect`, its programs keep every tensor and stop between forward, cost, backward and update."""

    def __init__(self, method: Method, threads: int, inspect: bool = False) -> None:
        self.method, self.threads, self.inspect = method, threads, inspect
        self.parameters = method.network.parameters
        self.buffers: dict[Weights, Array] = {}
        self.slots: dict[Weights, dict[str, Array]] = {
            p: {slot: zeros(p.data.size) for slot in method.slots} for p in self.parameters.values()
        }
        # No cycle may hold a plan, or its memory would stay until Python next looks for garbage.
        self._plan = functools.lru_cache(PLANS_KEPT)(functools.partial(Plan, weakref.proxy(self)))

    def prepare(self, x: Array, batch: int) -> "Plan":
        sparse = np.count_nonzero(x[:8]) < SPARSE_SHARE * x[:8].size
        return self._plan(x.shape[1:], x.dtype, batch, sparse)

    def run(self, x: Array, targets: Targets, order: Array, rates: Array, clock: int) -> float:
        plan = self.prepare(x, order.shape[1])
        plan.feed.choose(x, order)
        plan.scorer.choose(targets, order)
        plan.pace(rates, clock)
        self.touch()
        plan.routines[0].run(len(order))
        return plan.scorer.total()

    def touch(self) -> None:
        for parameter in self.parameters.values():
            parameter.version += 1

    def publish(self) -> None:
        """The engine trains the network's own parameters."""

    def state(self) -> dict[str, Array]:
        return {
            f"{slot}/{name}": parameter.unpack(data)
            for name, parameter in self.parameters.items()
            for slot, data in self.slots[parameter].items()
        }

    def restore(self, state: dict[str, Array]) -> None:
        for name, parameter in self.parameters.items():
            for slot, data in self.slots[parameter].items():
                parameter.pack(state[f"{slot}/{name}"], data)


class Plan:
    """The program for one batch size and input shape."""

    def __init__(
        self, stepper: EngineStepper, shape: Shape, dtype: DTypeLike, batch: int, sparse: bool
    ) -> None:
        method = stepper.method
        network, optimizer = method.network, method.optimizer
        self.program = program = Program(batch, stepper.threads, keep=stepper.inspect)
        self.gain, self.clock = program.stream(np.float32), program.stream(np.int64)
        self._slots, self._optimizer = stepper.slots, optimizer
        gradients = Gradients(stepper.buffers, stepper.threads)
        if not stepper.inspect:
            gradients.update = self._update
            if not optimizer.slots and not optimizer.l1:
                gradients.gain, gradients.decay = self.gain, optimizer.l2
        self.p = p = Pass(program, Learning(gradients, self.clock, np.random.default_rng(method.seed)))
        pause = program.cut if stepper.inspect else lambda: None
        layers = network.layers if stepper.inspect else pool_first(network.layers)
        body = len(layers) - bool(network.loss.head)

        self.feed = Feed(program, shape, dtype, sparse)
        x = method.augment.emit(p, self.feed.tensor) if method.augment else self.feed.tensor
        z, backward = p.run(layers[:body], x)
        self.output, _ = p.run(layers[body:], z)
        pause()
        self.scorer = Scorer(program, network.loss, z, self.output, network.task.target_shape(z.shape))
        pause()
        backward(self.scorer.delta)
        pause()
        self._finish(gradients, method.average, consume=not stepper.inspect)
        self.routines = program.link()
        gradients.update = None  # it refers back to this plan

    def pace(self, rates: Array, clock: int) -> None:
        self.gain.feed(np.negative(rates, dtype=np.float32))
        self.clock.feed(np.arange(clock, clock + len(rates)))

    def _finish(self, gradients: Gradients, average: float, consume: bool) -> None:
        """Update the weights whose gradients have waited for the whole batch, and move the averages."""
        shares: list[list[Call]] = [[] for _ in range(self.program.threads)]
        cycles = 0.0
        for weights, slots in self._slots.items():
            vectors, waits = weights.data.size // LANES, weights in gradients.waiting
            cycles += UPDATE_CYCLES * vectors * (waits + bool(average) / 4)
            threads = len(shares) if UPDATE_CYCLES * vectors > WORTH_SHARING / 4 else 1
            for thread, share in enumerate(shares[:threads]):
                part = slice(*(vectors * t // threads * LANES for t in (thread, thread + 1)))
                if waits:
                    # The manual loop may add up batches of several sizes, which use different rows.
                    rows = gradients.waiting[weights] if consume else None
                    share.append(
                        self._update(weights, part, gradients.buffers[weights][:rows, part], consume)
                    )
                if average:
                    w, mean = weights.data[part], slots["average"][part]
                    share.append(Call(updates.average, (w.size, w, mean, self.clock, average)))
        self.program.together(shares, cycles)

    def _update(self, weights: Weights, part: slice, gradient: Array, consume: bool = False) -> Call:
        """The optimiser's step on a part of the weights, by a gradient or the sum of several rows of one."""
        optimizer, penalised, rows = self._optimizer, weights.penalised, np.atleast_2d(gradient)
        penalties = optimizer.l2 * penalised, optimizer.l1 * penalised
        source = rows, len(rows), rows.strides[0] // rows.itemsize, consume, *penalties
        slots = [self._slots[weights][name][part] for name in optimizer.slots]
        kernel, own = optimizer.rule(slots, self.clock, penalised)
        return Call(kernel, (part.stop - part.start, weights.data[part], source, self.gain, own))
