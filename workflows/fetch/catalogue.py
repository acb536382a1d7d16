"""The public corpora: where each is published, what its files must be, and whom to credit."""

from dataclasses import dataclass

GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class PublishedFile:
    """A file at the top of a repository. A zip is unpacked, from wherever in it the `folders` lie.

    It is checked against its `sha256`, or else against the `git_blob_id` by which the repository's commit names it.
    The corpus is of use without a file that is `optional`.
    """

    name: str
    sha256: str | None = None
    folders: tuple[str, ...] = ()
    git_blob_id: str | None = None
    optional: bool = False


@dataclass(frozen=True, kw_only=True)
class Publication:
    repository: str
    commit: str
    files: tuple[PublishedFile, ...]
    citation: str
    licence: str
    notes: tuple[str, ...] = ()


ELSEWHERE = {
    "youcook2": "YouCook2's owners offer its captions and videos at http://youcook2.eecs.umich.edu",
    "food-101": "Food-101's owners offer it at https://data.vision.ee.ethz.ch/cvl/datasets_extra/food-101/",
    "gum": "GUM's owners offer it at https://github.com/amir-zeldes/gum",
}

_NO_LICENCE = "None is stated. Ask the authors before you pass the files on."

CORPORA = {
    "chop-and-change": Publication(
        repository="OguzCennet/Recipe-Anaphora-Resolution",
        commit="035cbcfdaddee5cf33d372b30affe498820992b5",
        files=(
            PublishedFile("train.zip", "8a4fb44ac29876e13b96eaf00ad06280d6607629948b15424d5f1303596bee3e", ("train",)),
            PublishedFile("test.zip", "b33963cc96a0fac3adb0de89f218d75cc705ed3aed691990e31d185d4268e519", ("test",)),
            PublishedFile("LICENSE", "ab2dabb3004b948538fb1e4a8ad9c76436af40a10ee176206ccc41e6b093c02d"),
        ),
        citation="Cennet Oguz, Ivana Kruijff-Korbayová, Pascal Denis, Emmanuel Vincent and Josef van Genabith (2022). "
        "Chop and Change: Anaphora Resolution in Instructional Cooking Videos. Findings of AACL-IJCNLP 2022.",
        licence="MIT; see the file LICENSE.",
        notes=(ELSEWHERE["youcook2"], ELSEWHERE["food-101"]),
    ),
    "mmar": Publication(
        repository="OguzCennet/mmar",
        commit="9ad68958983cacacbbb9d00fdee4686327a071e0",
        files=(
            PublishedFile(
                "datasets.zip",
                "73ea20a18499fc862b9e5d9e859af1b085206804384b4fa9b0aaa8589419e406",
                ("en_train", "de_train", "tr_train"),
            ),
        ),
        citation="Cennet Oguz, Pascal Denis, Simon Ostermann, Emmanuel Vincent, Natalia Skachkova and Josef van "
        "Genabith (2024). MMAR: Multilingual and Multimodal Anaphora Resolution in Instructional Videos. "
        "Findings of EMNLP 2024, pages 1618–1633.",
        licence=_NO_LICENCE,
        notes=(
            "76 of the training recipes are Chop and Change test recipes: use --exclude if you score on those.",
            ELSEWHERE["youcook2"],
        ),
    ),
    "codi-crac-2022": Publication(
        repository="UniversalAnaphora/CODI-CRAC22-Corpus",
        commit="2f7b2506b87e2fd58da44b4f1d197483deba03ef",
        files=(
            PublishedFile(
                "light_train.2022.CONLLUA", "e82b226e24b41542472b8e549b373d509276c46c30ef308bde144576d737cc27"
            ),
            PublishedFile("light_dev.2022.CONLLUA", "4ac87503f811f77da3c27c41bc4c2a4fc807e02f747755ab0515660aa45b201e"),
            PublishedFile(
                "Persuasion_train.2022.CONLLUA", "a0ae82f759977e4923104bed86dded6c9b9909eab2d486692978af6a3b58ab12"
            ),
            PublishedFile(
                "Persuasion_dev.2022.CONLLUA", "fe339015005591b54b97c3d57f0c7c95e9412e963d6da59ce966d9ba5faeae87"
            ),
            PublishedFile(
                "Persuasion_test.2022.CONLLUA", "a920cdbcf013fb5efda776ae7cc357db16496d95cf6d0c7d07ae0700f90737ec"
            ),
            PublishedFile(
                "AMI_dev_v2.2022.CONLLUA", "ee2baff340f552991ff37d6564b88045f60c9d3b706c5b98725512a15895685e"
            ),
            PublishedFile(
                "AMI_test.2022.CONLLUA",
                "a99e4cf78281cd4a2d4848d39cf724ce4c1f5885b896bcf05f19cb68cd6b1355",
                optional=True,
            ),
            PublishedFile(
                "AMI_train_v2.2022.CONLLUA", git_blob_id="13528ab840dbe4ab6e7052fb4b84a38d6e8bd0bb", optional=True
            ),
            PublishedFile(
                "light_test.2022.CONLLUA", git_blob_id="3ea13dcf3ab8c25639dab5c1cf1c4f08baf4bef0", optional=True
            ),
        ),
        citation="Juntao Yu, Sopan Khosla, Ramesh Manuvinakurike, Lori Levin, Vincent Ng, Massimo Poesio, Michael "
        "Strube and Carolyn Rosé (2022). The CODI-CRAC 2022 Shared Task on Anaphora, Bridging, and Discourse Deixis "
        "in Dialogue. Proceedings of the CODI-CRAC 2022 Shared Task.",
        licence=_NO_LICENCE,
    ),
}
