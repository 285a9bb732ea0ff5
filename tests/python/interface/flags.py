"""The commands and flags of every program."""

import re
import subprocess
import tempfile

from interface import line

PROGRAMS = ["stoker", "stoker-boost", "stoker-class2d", "nearest", "serve"]
# No --help lists these, so each is tried.
RELION_FLAGS = """--j=1 --pool=1 --pad=2 --scratch_dir=s --keep_free_scratch=1 --free_gpu_memory=1
    --class_inactivity_threshold=1 --grad_write_iter=1 --pipeline_control=absent/ --cpu
    --dont_combine_weights_via_disc --preread_images --no_parallel_disc_io --reuse_scratch
    --keep_scratch --onthefly_shifts --fast_subsets --allow_coarser_sampling --dont_check_norm
    --no_init_blobs --skip_gridding --gpu=0 --verb=0"""
TREE_PARAMETERS = """base_score=1 eta=1 learning_rate=1 lambda=1 reg_lambda=1 alpha=1 reg_alpha=1
    gamma=1 min_split_loss=1 min_child_weight=1 max_delta_step=1 scale_pos_weight=1 subsample=1
    colsample_bytree=1 colsample_bylevel=1 colsample_bynode=1 max_depth=1 max_leaves=1 max_bin=2
    num_class=2 max_cat_to_onehot=1 max_cat_threshold=1 seed=1 random_state=1 n_estimators=1
    num_round=1 num_boost_round=1 early_stopping_rounds=1 verbosity=1 grow_policy=depthwise
    grow_policy=lossguide monotone_constraints=(1) device=auto nthread=1 n_jobs=1 tree_method=hist
    tree_method=auto booster=gbtree sampling_method=uniform num_parallel_tree=1
    enable_categorical=true validate_parameters=true objective=reg:squarederror
    objective=reg:absoluteerror objective=reg:logistic objective=binary:logistic
    objective=multi:softprob objective=multi:softmax objective=count:poisson eval_metric=rmse
    eval_metric=mae eval_metric=logloss eval_metric=error eval_metric=auc eval_metric=mlogloss
    eval_metric=merror eval_metric=poisson-nloglik feature_weights=1 num_target=1
    updater=grow_quantile_histmaker updater=grow_gpu_hist updater=refresh updater=prune
    process_type=default process_type=update refresh_leaf=0 booster=dart rate_drop=1 skip_drop=1
    one_drop=1 sample_type=uniform sample_type=weighted normalize_type=tree normalize_type=forest
    sampling_method=gradient_based num_parallel_tree=2 disable_default_eval_metric=1
    max_cached_hist_node=1 sparse_threshold=1 debug_synchronize=1 use_rmm=1 use_cuda_async_pool=1
    multi_strategy=one_output_per_tree interaction_constraints=[[0]] use_label_encoder=0
    seed_per_iteration=1 huber_slope=1 tweedie_variance_power=1.5 quantile_alpha=0.5
    expectile_alpha=0.5 aft_loss_distribution=normal aft_loss_distribution=logistic
    aft_loss_distribution=extreme aft_loss_distribution_scale=1 lambdarank_pair_method=topk
    lambdarank_pair_method=mean lambdarank_num_pair_per_sample=1 lambdarank_normalization=0
    lambdarank_score_normalization=0 lambdarank_unbiased=1 lambdarank_bias_norm=1 ndcg_exp_gain=0
    objective=reg:linear objective=reg:pseudohubererror objective=reg:quantileerror
    objective=reg:expectileerror objective=reg:squaredlogerror objective=reg:tweedie
    objective=reg:gamma objective=binary:logitraw objective=binary:hinge objective=survival:aft
    objective=survival:cox objective=rank:ndcg objective=rank:pairwise objective=rank:map
    eval_metric=mphe eval_metric=quantile eval_metric=expectile eval_metric=rmsle eval_metric=mape
    eval_metric=tweedie-nloglik@1.5 eval_metric=gamma-deviance eval_metric=gamma-nloglik
    eval_metric=aft-nloglik eval_metric=cox-nloglik eval_metric=interval-regression-accuracy
    eval_metric=error@0.5 eval_metric=aucpr eval_metric=ndcg eval_metric=ndcg@5- eval_metric=map
    eval_metric=map@5- eval_metric=pre eval_metric=pre@5"""
HELP_COLUMN = 30


def entries(text, heading):
    """The left column of one section of CLI11's help."""
    section = re.search(rf"^{heading}:\n((?: .*\n)*)", text, re.MULTILINE)
    rows = section[1].splitlines() if section else []
    for row, following in zip(rows, [*rows[1:], ""], strict=False):
        # An entry that reaches the second column has its description on the next line.
        is_long = following[:HELP_COLUMN].isspace() or row[HELP_COLUMN - 1 : HELP_COLUMN] != " "
        if row[:HELP_COLUMN].strip():
            yield (row if is_long else row[:HELP_COLUMN]).strip()


def value_facts(details):
    """From what follows an option's names, as in `TEXT:{a,b}=a ... REQUIRED Needs: --other`."""
    value, *relations = re.split(r" ?(Needs|Excludes): ", details.replace("REQUIRED", ""))
    if value.strip():
        yield "takes a value"
    if "..." in value:
        yield "may be repeated"
    # Since release 2.2, CLI11 shows a default in brackets.
    if default := re.match(r"(?:TEXT|U?INT|FLOAT)[^=]*(?:=(\S+)| \[(\S+)\] *$)", value):
        yield f"defaults to {default[1] or default[2]}"
    if choices := re.search(r":\{(.*)\}", value):
        yield from (f"takes '{it}'" for it in re.findall(r"(,|[^,]+)(?:,|$)", choices[1]))
    for relation, others in zip(relations[::2], relations[1::2], strict=True):
        yield from (f"requires {'no ' * (relation == 'Excludes')}{it}" for it in others.split())


def describe_help(command, text):
    yield line(command, "command")
    positionals = [(f"argument {at}", it) for at, it in enumerate(entries(text, "Positionals"))]
    options = [
        (name.partition("{")[0], entry)
        for entry in entries(text, "Options")
        for name in entry.split()[0].split(",")
    ]
    for name, entry in positionals + options:
        yield line(f"{command} {name}", "is known")
        yield from (line(f"{command} {name}", it) for it in value_facts(entry.partition(" ")[2]))
        if "REQUIRED" in entry:
            yield line(command, f"requires {name}")


def describe_command(build, program, *words):
    text = subprocess.check_output([build / "bin" / program, *words, "--help"], text=True)
    yield from describe_help(" ".join([program, *words]), text)
    for entry in entries(text, "Subcommands"):
        yield from describe_command(build, program, *words, entry.split()[0])


def describe_unlisted(build):
    def complaint(program, *words):
        command = [build / "bin" / program, *words]
        # --pipeline_control leaves a file to say that the run has failed.
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        return done.stderr

    # A word that is accepted lets the program go on to its next complaint.
    for flag in RELION_FLAGS.split():
        if "give --o" in complaint("stoker-class2d", *flag.split("=")):
            yield line("stoker-class2d", f"accepts {flag.replace('=', ' ')}")
    for assignment in TREE_PARAMETERS.split():
        if "last_word" in complaint(
            "stoker-boost", "train", "d", "--model=m", assignment, "last_word=1"
        ):
            yield line("stoker-boost train", f"accepts {assignment}")


def describe(build):
    listed = {it for program in PROGRAMS for it in describe_command(build, program)}
    # Its help cannot list this command as one, for the program's own flags are relion_refine's.
    listed |= set(describe_command(build, "stoker-class2d", "select"))
    return listed | set(describe_unlisted(build))
