"""The commit of every default model on the hub, so that an upload cannot change anyone's scores.

A second commit has the same weights as the first, and is for mirrors that serve only that one.
"""

PINS = {
    # Readers, the checker of rewrites, and the explainer's encoder
    "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33": ["262ae02f29173eec1c250f90804dc7edc677dcff"],
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0": ["8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8"],
    "MoritzLaurer/deberta-v3-large-zeroshot-v2.0": ["cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2"],
    "facebook/bart-large-mnli": ["d7645e127eaf1aefc7862fd59a17a5aa8558b8ce"],
    # Encoders that tag, match, fill in and judge
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": ["6f5cf0a2b59cabb106aca4c287eed12e357e90eb"],
    "FacebookAI/roberta-base": ["e2da8e2f811d1448a5b465c236feacd80ffbac7b"],
    "distilbert/distilbert-base-uncased": ["12040accade4e8a0f71eabdb258fecc2e7e948be"],
    "distilbert/distilroberta-base": ["fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b"],
    "dslim/bert-base-NER": ["d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"],
    "sentence-transformers/all-MiniLM-L6-v2": ["1110a243fdf4706b3f48f1d95db1a4f5529b4d41"],
    "sentence-transformers/all-mpnet-base-v2": ["e8c3b32edf5434bc2275fc9bab85f82640a19130"],
    # Chat models
    "ibm-granite/granite-3.3-2b-instruct": ["707f574c62054322f6b5b04b6d075f0a8f05e0f0"],
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": ["31b70e2e869a7173562077fd711b654946d38674"],
    "HuggingFaceTB/SmolLM3-3B": [
        "a07cc9a04f16550a088caea529712d1d335b0ac1",
        "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    ],
}
