"""The experiment that Cartoni et al. explain, after Corbit and Balleine. The numbers of trials are our choice."""

from habitsim import (
    Contrast,
    Counterbalance,
    Difference,
    Measure,
    Parameter,
    Pavlovian,
    Phase,
    Rate,
    Scenario,
    Task,
    Trial,
    chance,
    cue_set,
)

CONDITIONS = ("baseline", "same", "different", "general")


class Transfer(Scenario):
    """Pair three sounds with three foods, train two levers for two of them, then play the sounds at the levers."""

    model = "network"

    first_lever = Counterbalance(1, 2, help="The lever that is trained first")

    reward_probability = Parameter(0.1, "Chance that a press earns food in training", minimum=0, maximum=1)
    levers_trained = Parameter(2, "Levers that are trained and tested", choices=(1, 2))
    sound_probability = Parameter(0.8, "Chance of food during a sound in training", minimum=0, maximum=1)
    sound_trials = Parameter(100, "Pavlovian time bins with each sound", minimum=1)
    blocks = Parameter(10, "Instrumental blocks with each lever", minimum=1)
    block_trials = Parameter(100, "Time bins in a block", minimum=1)
    test_trials = Parameter(50, "Test bins for each lever and condition", minimum=1)

    def task(self) -> Task:
        levers = cue_set("lever", 2)
        return Task(
            {"chamber": {"press": "nothing", "wait": "nothing"}},
            rewards={"nothing": 0, "food_1": 1, "food_2": 1, "food_3": 1},
            cues=cue_set("sound", 3) + levers,
            passive="wait",
            manipulanda=levers,
        )

    def levers(self) -> list[int]:
        return [self.first_lever, 3 - self.first_lever][: self.levers_trained]

    def phases(self) -> list[Phase]:
        pairings = [Pavlovian(name="silence") * 3]
        blocks = []
        tests = []
        for number in (1, 2, 3):
            sound, food = f"sound_{number}", chance(self.sound_probability, f"food_{number}", "nothing")
            pairings.append(Pavlovian(sound, food, name=sound))
        for number in self.levers():
            lever, food = f"lever_{number}", chance(self.reward_probability, f"food_{number}", "nothing")
            blocks.append(Trial("chamber", lever, {"press": food}, name=lever) * self.block_trials)
            sounds = [[], [f"sound_{number}"], [f"sound_{3 - number}"], ["sound_3"]]
            for condition, heard in zip(CONDITIONS, sounds, strict=True):
                tests.append(Trial("chamber", [lever, *heard], name=f"{condition}_{number}"))
        return [
            Phase("pavlovian", *pairings, repeat=self.sound_trials, order="shuffled_rounds"),
            Phase("instrumental", *blocks, repeat=self.blocks),
            Phase("test", *tests, repeat=self.test_trials, order="shuffled_rounds", learn=False),
        ]

    def measures(self) -> dict[str, Measure]:
        return {name: Rate("press", trial_type=[f"{name}_{n}" for n in self.levers()]) for name in CONDITIONS}

    def contrasts(self) -> list[Contrast]:
        source = "Corbit and Balleine (2011), as Cartoni et al. describe it"
        return [
            Difference(("same", "baseline"), expect="positive", source=source),
            Difference(("different", "baseline"), expect="none", source=source),
            Difference(("general", "baseline"), expect="positive", source=source),
            Difference(("same", "different"), expect="positive", source=source),
            Difference(("general", "different"), expect="positive", source=source),
        ]
