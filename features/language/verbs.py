"""English kitchen verbs, by how surely the word is a verb where it stands in a list such as `add oil and ...`."""

from storage.lexicon import word_set

SURE = word_set(
    """add adjust allow apply arrange assemble bake baste beat begin blanch blend blitz blot boil braise bring broil
    caramelise caramelize carve check chop coat combine continue cook cover crimp crush cut debone decorate deep-fry
    deglaze defrost devein dilute discard dissolve distribute divide drain drape dredge drizzle dump dunk enjoy fill
    finish flatten flip fluff fold freeze fry garnish gather give grab grate grind halve immerse incorporate increase
    insert invert keep knead lay leave let lift make marinate mash massage melt moisten move pan-fry peel place poach
    poke pour preheat pre-heat prepare prick pull push put reduce refrigerate reheat remove repeat replace reseal
    reserve return rinse saute sauté sautee scatter scrape scrub seal sear season separate serve shred sift simmer skim
    smash smear soak soften sprinkle squeeze stir stir-fry strain stretch submerge take tear thaw thicken throw tie toss
    transfer trim tuck uncover unfold unmold unmould unroll unwrap use wait wash weigh whisk wipe"""
)

LIKELY = word_set(
    """blanche break brush chill close cool crack crumble dice dip drop dust form get grease grill heat hold ladle layer
    lower marinade measure microwave mince mix open pack pat pick pierce pile pipe pound press process pulse punch puree
    purée raise rest rip rise roast roll rub run save scoop score scramble set shake shape shave sieve slice slide slit
    snip split spoon spray spread stack start steam steep stick store stuff swirl switch taste temper thread tip top
    turn twist whip work wrap"""
)
"""Nouns or adjectives too, but seldom at the start of an ingredient."""

FOODS = word_set(
    "batter bread butter cream fillet flour glaze ice juice oil pepper pickle salt seed skin stew sugar zest"
)
"""Verbs only before an object: `and butter the tin`, but `and butter until smooth`."""

DOUBTFUL = FOODS | word_set(
    """barbecue brown char clean core cube dress dry empty frost light line mold mould pinch pit pop plate quarter
    skewer smoke smooth thin toast warm wet"""
)
"""Verbs only before an object or an adverb: `and brown the meat`, but `and brown sugar`."""

CHANGES = word_set(
    """begin boil break brown caramelise caramelize cook cool crack dissolve form get give hold melt open pop pull
    reduce rise separate set soften split start stick thicken turn"""
)
"""What food does by itself, as in `until they soften and turn golden`."""

VERBS = SURE | LIKELY | DOUBTFUL
