"""A sound that signals food makes a rat work harder: for that food above all, and even if it is sated."""

import habitsim as hs

SOURCE = "Lingawi, Berman, Bounds and Laurent (2022), doi:10.3389/fnbeh.2022.877720"
DISPUTED = "doi:10.3389/fnbeh.2022.983480: satiety abolished it"
HEARD = {"baseline": [], "same": ["sound_2"], "different": ["sound_1"], "general": ["sound_3"]}


class Transfer(hs.Scenario):
    """The `pit` experiment, with one lever tested before and after satiety on its food."""

    model = "network"

    sound_probability = hs.Parameter(0.8, "Chance of food during a sound", minimum=0, maximum=1, typical=(0.4, 1))
    reward_probability = hs.Parameter(0.1, "Chance that a press earns food", minimum=0, maximum=1, typical=(0.05, 0.3))
    rounds = hs.Parameter(100, "Pavlovian bins with each sound", minimum=1, typical=(30, 150))
    blocks = hs.Parameter(5, "Blocks of 100 bins with each lever", minimum=1, typical=(2, 6))

    def task(self) -> hs.Task:
        rewards = {"nothing": 0, "food_1": 1, "food_2": 1, "food_3": 1}
        choices = {"chamber": {"press": "nothing", "wait": "nothing"}}
        return hs.Task(choices, rewards, passive="wait", manipulanda=hs.cue_set("lever", 2))

    def phases(self) -> list[hs.Phase]:
        sounds, levers = [hs.Pavlovian(name="silence") * 3], []
        for number in (1, 2, 3):
            food = hs.chance(self.sound_probability, f"food_{number}", "nothing")
            sounds.append(hs.Pavlovian(f"sound_{number}", food, name=f"sound_{number}"))
        for number in (1, 2):
            food = hs.chance(self.reward_probability, f"food_{number}", "nothing")
            levers.append(hs.Trial("chamber", f"lever_{number}", {"press": food}, name=f"lever_{number}") * 100)
        tests = [hs.Trial("chamber", ["lever_2", *heard], name=name) for name, heard in HEARD.items()]
        return [
            hs.Phase("pavlovian", *sounds, repeat=self.rounds, order="shuffled_rounds"),
            hs.Phase("instrumental", *levers, repeat=self.blocks),
            hs.Phase("test", *tests, learn=False),
            hs.Phase("sated", *tests, rewards={"food_2": 0}, learn=False),
        ]

    def measures(self) -> dict[str, hs.Measure]:
        prefixes = {"test": "", "sated": "sated_"}
        return {
            prefix + name: hs.Propensity("press", phase=phase, trial_type=name)
            for phase, prefix in prefixes.items()
            for name in HEARD
        }

    def contrasts(self) -> list[hs.Contrast]:
        return [
            hs.Phenomenon(
                "specific PIT",
                ("same", "different"),
                expect="positive",
                source=SOURCE,
                removed_by={"sound_probability": 0},
            ),
            hs.Phenomenon(
                "general PIT",
                ("general", "baseline"),
                expect="positive",
                source=SOURCE,
                removed_by={"sound_probability": 0},
            ),
            hs.Phenomenon(
                "PIT survives devaluation",
                ("sated_same", "sated_different"),
                expect="positive",
                source=SOURCE,
                removed_by={"sound_probability": 0},
                needs="specific PIT",
                disputed=DISPUTED,
            ),
        ]
