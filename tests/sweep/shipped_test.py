"""The experiments in configs/experiments stay valid."""

from support import ROOT, Suite

SHIPPED = ROOT / "configs/experiments"


class Shipped(Suite):
    def test_one_shard_of_each_is_right(self) -> None:
        files = sorted(SHIPPED.glob("*.toml"))
        self.assertGreaterEqual(len(files), 3)
        for file in files:
            with self.subTest(file.name):
                flags = "-o", file.stem, "--shard", "1/24", "--json"
                self.assertGreater(self.wavesmith("sweep", str(file), *flags).json["right"], 0)

    def test_each_transform_shows_in_the_ablation(self) -> None:
        self.wavesmith("sweep", str(SHIPPED / "ablation.toml"), "-o", "out", "--target", "gfx942",
                       "--set", "AddLDS.direct=true")
        slower = {name for row in self.rows() if row["speedup"] < 0.98
                  for name in row["settings"]["skip"]}
        self.assertEqual(slower, {"AddDirect2LDS", "ConstantPropagation",
                                  "LaunchTimeSubExpressions", "RemoveImplicitScheduling"})
