"""XGBoost's collectives are left out, and federated learning with them. See stoker.Communicator."""

from stoker.boost._left_out import refusing

__getattr__ = refusing(
    __name__,
    "CommunicatorContext Config Op allreduce broadcast communicator_print finalize "
    "get_processor_name get_rank get_world_size init is_distributed signal_error",
)
