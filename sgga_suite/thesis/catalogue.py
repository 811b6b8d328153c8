"""Every file that the thesis notebooks write, by the thesis's own numbering."""

from typing import NamedTuple

# The drawing that each of deconvolution's figures shows.
PICTURED = {
    **dict.fromkeys(("5.2", "5.7", "5.10"), "mouse"),
    **dict.fromkeys(("5.3", "5.5", "5.8"), "white_rook"),
    **dict.fromkeys(("5.4", "5.6", "5.9"), "black_king"),
    **dict.fromkeys(("5.11", "5.12", "5.13"), "snowman"),
}
# The parameters with which the notebooks judge the thesis. Any that is not named here is then None.
PUBLISHED = {"seeds": 10, "rho": 0.9, "noise": 10, "heavy_noise": 100}


class Contents(NamedTuple):
    """File names without their suffix. {} stands for the subject: the instance, or its stand-in."""

    title: str
    subject: str
    figures: dict[str, str]
    tables: dict[str, str]

    def figure(self, key: str, subject: str, pictured: str = "") -> str:
        return self.figures[key].format(pictured or PICTURED.get(key, subject))

    def table(self, key: str, subject: str) -> str:
        return self.tables[key].format(subject)

    def files(self, subject: str) -> list[str]:
        pictures = [f"{self.figure(key, subject)}.png" for key in self.figures]
        return pictures + [f"{self.table(key, subject)}.csv" for key in self.tables]


NOTEBOOKS = {
    "method": Contents(
        "The method",
        "method",
        {
            "2.1": "fig_2_01_gnc",
            "3.1": "fig_3_01_framework",
            "3.2": "fig_3_02_graph_sequence",
            "4.1": "fig_4_01_scanline_dp",
        },
        {"tree_cover": "extra_tree_cover"},
    ),
    "deconvolution": Contents(
        "Deconvolution",
        "deconvolution",
        {
            "5.1": "fig_5_01_datasets",
            "5.2": "fig_5_02_input_{}",
            "5.3": "fig_5_03_input_{}",
            "5.4": "fig_5_04_input_{}",
            "5.5": "fig_5_05_results_{}",
            "5.6": "fig_5_06_results_{}",
            "5.7": "fig_5_07_results_{}",
            "5.8": "fig_5_08_convergence_{}",
            "5.9": "fig_5_09_convergence_{}",
            "5.10": "fig_5_10_convergence_{}",
            "5.11": "fig_5_11_convergence_{}",
            "5.12": "fig_5_12_input_{}",
            "5.13": "fig_5_13_results_{}",
        },
        {
            "5.1": "table_5_1_deconvolution",
            "5.2": "table_5_2_snowman",
            "draws": "extra_deconvolution_draws",
            "choices": "extra_deconvolution_choices",
            "deconvolution_rho": "extra_deconvolution_rho",
        },
    ),
    "stereo_venus": Contents("Stereo", "venus", {"5.14": "fig_5_14_{}"}, {"5.3": "table_5_3_{}"}),
    "segmentation": Contents("Segmentation", "snail", {"5.15": "fig_5_15_{}"}, {"5.4": "table_5_4_{}"}),
    "inpainting": Contents("Inpainting", "ring", {"5.16": "fig_5_16_{}"}, {"5.5": "table_5_5_{}"}),
    "restoration_penguin": Contents(
        "Restoration", "penguin", {"5.17": "fig_5_17_{}"}, {"5.6": "table_5_6_{}"}
    ),
    "rho_schedule": Contents(
        "The schedule",
        "venus",
        {"5.18": "fig_5_18_rho_{}"},
        {"rho": "extra_rho_{}", "orders": "extra_orders_{}"},
    ),
    "when_graduation_helps": Contents(
        "Beyond the thesis: when does graduation help?",
        "tsukuba",
        {
            "moves": "extra_moves_{}",
            "cost": "extra_cost_{}",
            "belly": "extra_hole_{}",
            "race": "extra_race_{}",
            "when": "extra_when_to_use_{}",
        },
        {"coupling": "extra_coupling_{}"},
    ),
}


def notebook_with(table: str) -> str:
    return next(name for name, contents in NOTEBOOKS.items() if table in contents.tables)
