"""The views of what the bundled recipe model predicts, on real BERT."""

import pytest

import pipeline

pytestmark = pytest.mark.pretrained

MELON = """1. Halve the melon and remove the seeds.
2. Remove and discard the rind.
3. Dice the flesh and serve.
"""
PIE = """# Cherry pie

## Ingredients

### Filling
- 600 g cherries
- 150 g sugar
- 2 tbsp flour
- 15 g butter

### Crust
- 300 g flour
- 200 g butter
- 1 tbsp sugar

## Directions

### Crust
1. Rub the butter into the flour and sugar. Chill the dough.

### Filling
2. Toss the cherries with the sugar and flour.
3. Roll out the dough, add the filling and dot with the butter. Bake.
"""
PROTOCOL = """1. Load the sample onto a spin column.
2. Centrifuge for 1 min.
3. Discard flow-through and put the column back in the tube.
4. Add 500 µl wash buffer.
5. Do not vortex.
"""


@pytest.fixture(scope="module")
def model():
    return pipeline.load("recipe")


def test_seeds_and_rind_leave_the_graph(model):
    melon = model.resolve(MELON)
    graph = pipeline.flow_graph(melon)
    assert "[the melon]" not in pipeline.resolved_text(melon)
    assert [discard.name for discard in graph.discards] == ["the seeds", "the rind"]
    assert graph.discards[-1].step not in {edge.source for edge in graph.edges}
    [ingredient] = graph.ingredients
    assert ingredient.history[-1].action == "serve"


def test_crust_and_filling_keep_their_amounts(model):
    graph = pipeline.flow_graph(model.resolve(PIE))
    verbs = {found.name: [graph.actions[step].split()[0] for step in found.steps] for found in graph.ingredients}
    assert [name for name, entering in verbs.items() if entering == ["Rub"]] == [
        "300 g flour",
        "200 g butter",
        "1 tbsp sugar",
    ]
    assert verbs["150 g sugar"] == verbs["2 tbsp flour"] == ["Toss"]
    assert verbs["15 g butter"] in (["add"], ["dot"])


def test_a_protocol_gets_no_false_objects(model):
    text = pipeline.resolved_text(model.resolve(PROTOCOL))
    assert "Discard flow-through\n" in text
    assert "Do not vortex.\n" in text


def test_mixtures_that_are_set_aside_reach_the_steps_that_name_them(model):
    text = """1. Stir the coffee into the hot water. Set aside.
2. Combine the yoghurt and vanilla. Set aside.
3. Cream the butter and sugar.
4. Beat in the eggs, then stir in the coffee mixture.
5. Beat in the yoghurt mixture and the flour.
"""
    edges = [(edge.source, edge.target) for edge in pipeline.flow_graph(model.resolve(text)).edges]
    assert sorted(edges) == [(0, 1), (1, 6), (2, 3), (3, 7), (4, 5), (5, 6), (6, 7), (7, 8)]
