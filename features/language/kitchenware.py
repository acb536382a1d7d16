"""English names of tools and vessels, in the singular as `ingredients.stems` makes it.

A word that is a dish or a food as often (tagine, terrine, roll, wrap) counts only in a pair.
"""

from storage.lexicon import word_set

TOOLS = word_set(
    """airfryer aluminium aluminum appliance bag baller banneton barbecue basin basket baster bath beaker beater blade
    blender blowtorch board boiler bottle bowl box briquette broiler brush bucket bundt burner cafetiere canister canner
    carafe casserole cauldron cellophane charcoal cheesecloth chinoi chopper chopstick cleaver clingfilm clingwrap cloth
    coal cocotte colander collander comal container cooker cooktop cookware cooler corer corkscrew counter countertop
    cover crock crockpot cup cutter decanter dehydrator dish dishcloth drain film filter finger fingertip
    flask foil fork form freezer fridge fryer frypan funnel glass glove grater grid griddle grill grinder hand hob hook
    hotplate instrument iron jar jigger jug juicer kadai karahi kettle knife knive ladle lid liner machine maker mallet
    mandolin mandoline masher mat microplane microwave mill mitt mixer molcajete mold mortar mould muddler mug muslin
    napkin opener oven pan paper parchment peeler pestle pin pipette pitcher plancha plastic plate platter
    pot probe processor rack rail ramekin reamer refrigerator ricer rotisserie ruler saucepan saucer scale scissor
    scooper scraper shaker shear sheet shredder sieve sifter silpat sink skewer skillet skimmer slicer smoker spatula
    spinner spiralizer spoon springform squeezer steamer stockpot stone stove stovetop strainer surface syringe table
    tamis tandoor tawa teapot thermometer thermos timer tin tinfoil toaster tong tool toothpick torch towel tray trivet
    tub tumbler tupperware tureen tweezer twine utensil vessel whisk whisker wok workbench worktop zester ziploc ziplock
    """
)
TOOL_PAIRS = frozenset(
    (first, last)
    for last, firsts in {
        "band": "elastic rubber",
        "can": "the",
        "case": "cupcake muffin paper",
        "grate": "cooking grill",
        "peel": "pizza",
        "press": "citrus french garlic panini potato sandwich tofu tortilla",
        "roll": "kitchen paper",
        "scoop": "cookie cream",
        "steel": "baking pizza",
        "stick": "cocktail lollipop popsicle wooden",
        "string": "butcher cotton kitchen",
        "support": "skewer",
        "tenderiser": "meat",
        "tenderizer": "meat",
        "top": "counter stove table work",
        "weight": "baking fermentation pie",
        "wrap": "cling plastic saran",
    }.items()
    for first in firsts.split()
)
FOOD_FORMS = {
    "barbecue": word_set("beef chicken pork"),
    "cup": word_set("butter filo lettuce phyllo"),
    "finger": word_set("biscuit chicken chocolate fish lady shortbread sponge"),
    "paper": word_set("edible nori rice seaweed wafer"),
    "rack": word_set("lamb pork rib sparerib veal"),
    "sheet": word_set(
        """dough filo gelatin gelatine kombu lasagna lasagne noodle nori pasta pastry phyllo puff rice roll seaweed
        tofu wonton yuba yufka"""
    ),
    "skewer": word_set("beef chicken lamb pork prawn shrimp vegetable"),
}
"""Tools whose word is a form of these foods, as in `lasagne sheets`."""
