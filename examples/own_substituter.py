"""A subclass of a built-in role: a substituter that suggests only the groups that you list."""

from evenhand import (
    Alternatives,
    Context,
    Mentions,
    Substituter,
    Taxonomy,
    augment_sync,
)

TEXT = "He praised his team."


class Selective(Substituter):
    def __init__(self, taxonomy: Taxonomy, groups: list[str]) -> None:
        super().__init__(taxonomy)
        self.groups = groups

    async def respond(self, mentions: Mentions, context: Context) -> Alternatives:
        offered = await super().respond(mentions, context)
        kept = [each for each in offered.alternatives if each.subcategory in self.groups]
        return Alternatives(alternatives=tuple(kept))


taxonomy = Taxonomy.load()
# Edit the list and run this again: the substituter is asked afresh.
substituter = Selective(taxonomy, ["female"])
augmentation = augment_sync([TEXT], substituter=substituter, out="runs/selective")
for variant in augmentation.variants[TEXT]:
    print(variant.text)
