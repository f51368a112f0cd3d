"""The simulator's readable twin: a slow, plain GA that shares no code with it."""

import numpy as np

import gatheory as gt


class Twin:
    """One run. A genome is a row of -1 and +1, and a diploid is two neighbouring rows."""

    def __init__(self, experiment, rng):
        self.experiment, self.problem, self.rng = experiment, experiment.problem, rng
        self.length, self.generation = self.problem.length, 0
        self.weights = np.array(getattr(self.problem, "weights", None) or rng.random(self.length))
        self.patterns = self.random(getattr(self.problem, "patterns", 0))
        self.genomes, self.born = self.random(experiment.genomes), np.zeros(experiment.genomes)
        while getattr(self.problem, "start_below", None):
            rejected = self.score(self.genomes)[0] >= self.problem.start_below
            if not rejected.any():
                break
            self.genomes[rejected] = self.random(rejected.sum())

    def random(self, count):
        return self.rng.choice([-1, 1], (count, self.length))

    def curves(self):
        rows = [self.record()]
        for _ in range(self.experiment.generations):
            seen = self.evaluate(self.genomes)
            children = self.breed(seen)
            self.generation += 1
            self.survive(seen, children)
            rows.append(self.record())
        return {name: [row[name] for row in rows] for name in self.experiment.statistics}

    def signs(self):
        sites = np.arange(self.length)
        if isinstance(self.problem, gt.Switching):
            flipped = (sites < self.problem.flip_count) & (self.generation >= self.problem.flip_at)
            return np.where(flipped, -1, 1)
        dominant = getattr(self.problem, "dominant_sites", None)
        return 0 * sites if dominant is None else np.where(sites < dominant, 1, -1)

    def score(self, genomes):
        """Return the phenotypes and the fitness."""
        ones, sums = (genomes > 0).astype(int), genomes.sum(1)
        match self.problem:
            case gt.OneMax(units=units):
                values = ones.sum(1) if units == "ones" else sums
            case gt.LeadingOnes():
                values = ones.cumprod(1).sum(1)
            case gt.Trap(block=block):
                counts = ones.reshape(len(ones), self.length // block, block).sum(2)
                values = np.where(counts == block, block, block - 1 - counts).sum(1)
            case gt.Custom(fitness=fitness):
                values = np.array([fitness(genome) for genome in ones])
            case gt.Paramagnet():
                values = np.sum(genomes * self.weights, 1)
            case gt.Perceptron():
                values = sums / self.length
            case gt.Switching():
                values = genomes @ self.signs()
            case gt.SubsetSum(target=target):
                values = np.sum(genomes * self.weights, 1)
                return values, -((values - target) ** 2) / self.length
            case gt.Storage(error=error):
                shortfall = np.maximum(-genomes @ self.patterns.T, 0)
                values = (
                    np.sum(shortfall**2, 1) / self.length
                    if error == "square"
                    else np.sum(shortfall > 0, 1)
                )
                return values, -values
            case gt.Diploid():
                a, b = genomes[::2], genomes[1::2]
                return sums, np.sum(a + b + self.signs() * (1 - a * b), 1) / 2
        return values, values

    def record(self):
        (phenotypes, fitness), size = self.score(self.genomes), len(self.genomes)
        self.k1, deviations = phenotypes.mean(), phenotypes - phenotypes.mean()
        self.k2, k3, m4 = (np.mean(deviations**n) * (np.ptp(phenotypes) > 0) for n in (2, 3, 4))
        self.batch = getattr(self.problem, "batch", None)
        if matched := self.experiment.match_population:
            angle, strength = np.arccos(self.k1), self.experiment.selection.strength
            best = strength**2 * np.sin(angle) ** 2 * angle * (np.pi - angle) / (self.k2 or np.inf)
            self.batch = max(1, round(best / np.log(size / matched)))
        means = self.genomes.mean(0)
        overlaps = (size * means**2 - 1) / max(size - 1, 1)
        return {
            "k1": self.k1,
            "k2": self.k2,
            "k3": k3,
            "k4": m4 - 3 * self.k2**2,
            "q": overlaps.mean(),
            "best": fitness.max(),
            "H": means @ self.signs(),
            "O": means.sum(),
            "Q": np.mean(self.signs() * overlaps),
            "mean_fitness": fitness.mean(),
            "batch": self.batch,
        }

    def evaluate(self, genomes):
        seen = self.score(genomes)[1]
        if isinstance(self.problem, gt.Perceptron) and not self.batch:
            seen = -np.arccos(seen) / np.pi
        elif isinstance(self.problem, gt.Perceptron):  # A batch of real patterns for each student
            inputs = self.rng.choice([-1, 1], (len(genomes), self.batch, self.length))
            outputs = np.einsum("spi,si->sp", inputs, genomes) >= 0
            seen = -np.sum(outputs != (inputs.sum(2) >= 0), 1)
        noise = self.experiment.noise.variance + self.experiment.noise.relative_variance * self.k2
        return seen + self.rng.normal(0, np.sqrt(noise), len(seen))

    def ascending(self, *keys):
        """Sort by the last key, then by the earlier ones, then at random."""
        return np.lexsort((self.rng.random(len(keys[0])), *keys))

    def weigh(self, seen):
        size, ranks = len(seen), 1 + self.ascending(seen).argsort()
        match selection := self.experiment.selection:
            case gt.NoSelection():
                weights = np.ones(size)
            case gt.Proportional(shift=shift):
                weights = (
                    seen
                    - {"none": 0, "worst": seen.min(), "if-negative": min(seen.min(), 0)}[shift]
                )
            case gt.Ranking(offset=offset):
                weights = ranks + offset
            case gt.Truncation(keep=keep):
                weights = ranks > size - max(1, round(keep * size))
            case gt.Tournament(size=entrants, replace=replace):
                worse, as_good = (
                    np.sum(op(seen, seen[:, None]), 1) for op in (np.less, np.less_equal)
                )
                fewer = np.arange(entrants) * (not replace)
                within = [np.prod(np.maximum(n[:, None] - fewer, 0.0), 1) for n in (worse, as_good)]
                weights = (within[1] - within[0]) / (as_good - worse)
            case gt.Boltzmann():
                beta = selection.strength / np.sqrt(self.k2 or np.inf)
                if isinstance(self.problem, gt.SubsetSum):
                    beta *= self.length / np.sqrt(self.k2 or np.inf)
                if isinstance(self.problem, gt.Perceptron):
                    beta *= np.pi * np.sqrt(max(1 - self.k1**2, 0)) / (self.batch or 1)
                weights = np.exp(beta * (seen - seen.max()))
        weights = np.repeat(weights if weights.any() else np.ones(size), len(self.genomes) // size)
        return weights / weights.sum()

    def pick(self, seen, chances, count):
        selection, size = self.experiment.selection, len(self.genomes)
        match selection.sampling:
            case "roulette":
                picks = self.rng.choice(size, count, p=chances)
            case "universal":
                pointers = (self.rng.random() + np.arange(count)) / count
                picks = self.rng.permutation(np.searchsorted(chances.cumsum(), pointers))
            case "dealt":
                decks = [
                    self.rng.permutation(size) for _ in range(count * selection.size // size + 1)
                ]
                entrants = np.resize(np.concatenate(decks), (count, selection.size))
                picks = entrants[np.arange(count), seen[entrants].argmax(1)]
        return self.genomes[picks]

    def cross(self, parents, chances, count):
        crossover, sites = self.experiment.crossover, np.arange(self.length)
        matings = (count + 1) // 2 if crossover.paired else count
        crossed = self.rng.random((matings, 1)) < crossover.probability
        match crossover:
            case gt.NoCrossover():
                return parents(count)
            case gt.BitSimulated(paired=True):
                return self.rng.permuted(parents(count), axis=0)
            case gt.BitSimulated():
                ones = self.rng.random((count, self.length)) < chances @ (self.genomes > 0)
                return np.where(crossed, 2 * ones - 1, parents(count))
            case gt.Uniform(bias=bias):
                swapped = self.rng.random((matings, self.length)) >= bias
            case gt.OnePoint() | gt.TwoPoint():
                first = crossover.cuts not in ("with-start", "with-both")
                places = np.arange(
                    first, self.length + (crossover.cuts in ("with-end", "with-both"))
                )
                number, again = (
                    1 + isinstance(crossover, gt.TwoPoint),
                    getattr(crossover, "replace", 0),
                )
                cuts = np.array([self.rng.choice(places, number, bool(again)) for _ in crossed])
                swapped = np.sum(sites >= cuts[:, :, None], 1) == 1
        a, b = parents(2 * matings).reshape(matings, 2, -1).swapaxes(0, 1)
        pairs = np.stack([np.where(swapped & crossed, b, a), np.where(swapped & crossed, a, b)], 1)
        return pairs.reshape(-1, self.length)[:count] if crossover.paired else pairs[:, 0]

    def mutate(self, genomes):
        draws = self.rng.random(genomes.shape)
        match mutation := self.experiment.mutation_operator:
            case gt.Flips(flips=flips):
                mutated = np.where(draws.argsort(1) < flips, -genomes, genomes)
            case gt.BitFlip(rate=rate, redraw=redraw):
                mutated = np.where(
                    draws < rate, self.random(len(genomes)) if redraw else -genomes, genomes
                )
        return np.where(self.rng.random((len(genomes), 1)) < mutation.probability, mutated, genomes)

    def breed(self, seen):
        chances, survival = self.weigh(seen), self.experiment.survival
        wanted = getattr(survival, "offspring", len(self.genomes) - getattr(survival, "count", 0))

        def brood(count):
            return self.mutate(self.cross(lambda n: self.pick(seen, chances, n), chances, count))

        if not getattr(survival, "distinct", False):
            return brood(wanted)
        known, children = set(map(tuple, self.genomes)), []
        for _ in range(100):
            for child in map(tuple, brood(wanted - len(children))):
                children += [child] * (child not in known)
                known.add(child)
            if len(children) == wanted:
                break
        return np.array(children, int).reshape(-1, self.length)

    def survive(self, seen, children):
        size = len(self.genomes)
        match self.experiment.survival:
            case gt.Replace():
                self.genomes = self.rng.permutation(children)  # Gametes fuse at random.
            case gt.Elite(count=count):
                self.genomes = np.vstack(
                    [self.genomes[self.ascending(seen)[size - count :]], children]
                )
            case gt.Comma():
                self.genomes = children[self.ascending(self.evaluate(children))[-size:]]
            case gt.ReplaceRandom():
                self.genomes[self.rng.permutation(size)[: len(children)]] = children
            case gt.Plus(ties=ties):
                everyone = np.vstack([self.genomes, children])
                born = np.append(self.born, [self.generation] * len(children))
                youth = born * {"newer": 1, "older": -1, "random": 0}[ties]
                best = self.ascending(youth, self.evaluate(everyone))[-size:]
                self.genomes, self.born = everyone[best], born[best]
