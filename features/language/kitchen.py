"""English words that show whether a text is about cooking, or about another kind of work that has steps too."""

from storage.lexicon import word_set


def _with_plurals(listing: str) -> frozenset[str]:
    words: set[str] = set()
    for noun in listing.split():
        words.update((noun, f"{noun}s", f"{noun}es"))
        if noun.endswith("y"):
            words.add(f"{noun[:-1]}ies")
    return frozenset(words)


def _with_ending(verbs: frozenset[str], ending: str) -> frozenset[str]:
    """Spelt in each way that English has, as `baking`, `chopping` and `fried` are. The wrong ways are no words."""
    words: set[str] = set()
    for verb in verbs:
        stems = [verb, verb.removesuffix("e"), verb + verb[-1], f"{verb[:-1]}i"]
        words.update(stem + ending for stem in stems)
    return frozenset(words)


# Water, ice and oil are left out, since laboratories and garages use them as much.
FOOD_NAMES = _with_plurals(
    """aioli ale allspice almond anchovy anise apple apricot artichoke arugula asparagus aubergine avocado bacon bagel
    baguette banana barley basil batter bean beef beer beet beetroot berry biscuit blackberry blueberry bouillon bourbon
    brandy bread breadcrumb brie brine brioche brisket broccoli broth brownie buckwheat bulgur bun burger burrito butter
    buttermilk cabbage cake candy caper capsicum caramel cardamom carrot cashew cauliflower cayenne celery cereal chard
    cheddar cheese cherry chestnut chia chicken chickpea chile chili chilli chive chocolate chorizo chutney cider
    cilantro cinnamon clam clove cocktail cocoa coconut cod coffee cookie coriander corn cornflour cornmeal cornstarch
    courgette couscous crab cracker cranberry cream crepe crouton crumb crust cucumber cumin currant curry custard dal
    dashi dessert dill dough doughnut duck dumpling egg eggplant endive espresso falafel fennel fenugreek feta fig filet
    fillet filo fish flour frosting fruit garlic gelatin gelatine ghee gin ginger gnocchi granola grape grapefruit gravy
    guacamole haddock ham hazelnut herb honey horseradish hummus icing jalapeno jalapeño jam jelly juice kale kebab
    ketchup kimchi kiwi kohlrabi kombu lamb lard lasagna lasagne leek lemon lemonade lemongrass lentil lettuce lime
    liqueur lobster macaroni mackerel mango margarine marinade marjoram marmalade marshmallow masala mascarpone mayo
    mayonnaise meat meatball melon meringue milk millet mint mirin miso molasses mozzarella muffin mushroom mussel
    mustard mutton naan noodle nori nutmeg oat oatmeal octopus okra olive omelet omelette onion orange oregano oyster
    pancake pancetta paneer panko papaya paprika parmesan parsley parsnip pasta pastry patty pea peach peanut pear pecan
    pepper peppercorn pepperoni pesto pickle pie pineapple pistachio pita pizza plantain plum polenta pomegranate
    popcorn pork porridge potato prawn prosciutto prune pudding pumpkin quinoa radish raisin raspberry ravioli rhubarb
    rice ricotta risotto rosemary roux rum rutabaga rye saffron sage salad salami salmon salsa salt sandwich sardine
    sashimi sauce sauerkraut sausage scallion scallop seafood seasoning seaweed semolina sesame shallot sherry shrimp
    smoothie soup sourdough soy spaghetti spice spinach sprout squash squid steak stew strawberry sugar sushi sweetcorn
    syrup taco tahini tamarind tarragon tart tea tempeh tequila thyme toast tofu tomato tortilla trout tuna turkey
    turmeric turnip vanilla veal vegetable veggie venison vermouth vinaigrette vinegar vodka waffle walnut wasabi
    watermelon wheat whiskey whisky wine yam yeast yoghurt yogurt yolk zest zucchini"""
)

KITCHEN_WORDS = FOOD_NAMES | _with_plurals(
    """bake baking baste blanch blender boil boiling bowl braise broil caramelise caramelize casserole chef chop chopped
    colander cook cooked cooking crispy deglaze delicious dice diced dish flavor flavorful flavour fridge fried fry
    frying garnish golden grate grated griddle grill ingredient kitchen knead knife ladle marinate mash mince minced
    oven pan peel peeled poach pot preheat puree purée recipe roast roasted saucepan saute sautee sauté sear season
    serve sift simmer skillet slice sliced spatula spicy steam stir stirring stove strain tablespoon taste tasty tbsp
    teaspoon tender tsp whisk wok yummy"""
)

OTHER_TRADES = _with_plurals(
    """acetone acid agar agarose aliquot antibody app assay autoclave bandage beaker bleach bolt bracket browser buffer
    button cable candle cardboard cell cement centrifuge click column compost computer crease culture cuvette detergent
    disinfect dna download drill engine enzyme ethanol eyelid fabric fertiliser fertilizer file flask folder fragrance
    garden gel glue grout hair hammer harvest hose incubate install keyboard laundry lye lysate microcentrifuge
    microscope moisturiser moisturizer mulch nacl nail naoh paint password pbs pcr pellet petri ph pipet pipette plank
    plasmid plaster plier primer printer protocol reagent resuspend rna router rpm sample sandpaper scalp screen screw
    screwdriver seedling sew shampoo soap soil solder solution sow stain stitch supernatant terminal tire toilet trowel
    tube tyre ul varnish vial vortex wall wheel wick wire wrench yarn µg µl μg μl"""
)
"""Of laboratories, workshops, computers, gardens and cleaning."""

COOKS_VERBS = word_set(
    """add arrange bake baste beat blanch blend blitz boil braise broil brown brush caramelise caramelize chill chop
    coat combine cook cover crack crumble crush cut deep-fry deglaze dice dip dissolve drain dredge drizzle drop dump
    dust fill flatten flip fold fry garnish grate grease grill grind halve heat knead ladle lay layer marinate mash melt
    microwave mince mix pan-fry pat peel place poach pop pour pre-heat preheat press puree purée put reduce refrigerate
    remove rinse roast roll rub saute sautee sauté scoop scramble sear season serve shake shred sift simmer slice soak
    spoon spread sprinkle squeeze steam steep stir stir-fry strain stuff throw toast top toss transfer trim wash whip
    whisk wrap"""
)
"""What is done to food. `make`, `get`, `take` and the like are left out, since any talk is full of them."""

OTHER_VERBS = word_set(
    """adjust align assemble attach autoclave calculate centrifuge choose clamp clean click collect connect copy create
    determine dig dilute disconnect download drag draw drill elute enter equilibrate follow glue hang incubate inoculate
    inspect install label lift load locate lock log loosen mark mount navigate paint paste perform pipet pipette plant
    plug position print read record reinstall restart resuspend rotate sand screw select sew sign spin sterilise
    sterilize tap tape test thaw tighten type unplug unscrew upload vortex write"""
)
"""With which the steps of other instructions start."""

COOKS_VERB_FORMS = COOKS_VERBS | _with_ending(COOKS_VERBS, "ing")
"""With those in `-ing`, as in `I'm chopping`."""

COOKS_PARTICIPLES = _with_ending(COOKS_VERBS, "ed")

_METHOD_VERBS = word_set(
    """bake baste blanch blend boil braise chop cook dice drizzle fry garnish grate grill knead marinate mash melt mince
    mix peel poach preheat puree roast saute sauté sear season simmer slice sprinkle steam stir toss whisk"""
)
METHODS = _METHOD_VERBS | _with_ending(_METHOD_VERBS, "ing") | _with_ending(_METHOD_VERBS, "ed")
"""The verbs that belong to a kitchen, as `add` and `put` do not, in all their forms."""
