# The attributes of the training objects and classes, model-labelled from contact sheets.
# A word that is not listed is absent; ?word is unclear, and so is a whole ?group. Colours are not
# listed, since they are computed from each picture. A key with * covers several names. Each
# section is a family, within which features are selected.

containers:
  meshes/*_cups: cylindrical hollow plastic ?shiny
  meshes/*_cup: cylindrical hollow plastic ?ceramic handle ?shiny
  meshes/pitcher_base: cylindrical hollow plastic handle ?shiny ?lid
  meshes/doraemon_bowl: ?round hollow plastic ?ceramic handle ?shiny
  meshes/suger_*: cylindrical plastic lid text ?shiny
  meshes/bleach_cleanser: ?cylindrical ?elongated plastic lid text ?shiny
  meshes/windex_bottle: ?elongated plastic ?glass ?lid ?text ?handle ?shiny
  meshes/glue_1: plastic lid text ?elongated ?shiny
  meshes/glue_2: plastic lid ?text elongated ?cylindrical ?shiny
  meshes/shampoo: ?cylindrical ?elongated plastic lid text ?shiny
  meshes/toothpaste_1: elongated ?cylindrical plastic lid text ?shiny
  meshes/master_chef_can: cylindrical metal ?paper ?lid text ?shiny
  meshes/potted_meat_can: boxy metal lid text shiny
  meshes/cracker_box: boxy ?flat paper text
  meshes/gelatin_box: boxy ?flat paper text
  meshes/pudding_box: boxy ?flat paper text
  meshes/a_colored_wood_blocks: ?boxy ?cylindrical ?material ?lid text
  eth80/cup*: cylindrical ?round hollow ceramic shiny handle
  categories/caltech/cup: ?cylindrical ?round hollow ceramic shiny handle ?text
  coco/bottle: cylindrical ?elongated glass ?plastic shiny lid ?text
  coco/bowl: ?round hollow ?material
  coco/cup: cylindrical hollow ?material ?handle
  coco/vase: ?round ?cylindrical ?hollow ?glass ?ceramic shiny
  coco/wine glass: ?round hollow glass shiny
  coco/toilet: ?round ?hollow ceramic shiny ?lid
  coco/sink: ?round ?flat hollow ?ceramic ?metal shiny
  coco/handbag: ?boxy cloth ?handle ?shiny
  coco/backpack: cloth ?handle
  coco/suitcase: boxy ?material ?handle ?wheel

tools:
  meshes/*_marker: elongated cylindrical plastic ?lid text ?shiny
  meshes/correction_fluid: elongated plastic ?lid text ?shiny ?flat
  meshes/mini_claw_hammer_1: ?elongated metal plastic handle ?shiny
  meshes/hammer: elongated metal wood handle
  meshes/*_clamp: ?flat plastic handle ?shiny
  meshes/stapler_*: elongated ?boxy plastic ?metal ?shiny
  meshes/fork: elongated ?flat metal plastic handle ?shiny
  meshes/spoon: elongated metal plastic handle ?shiny ?hollow
  meshes/knife: elongated flat metal plastic handle blade ?shiny
  meshes/scissors: ?elongated flat metal plastic handle blade ?shiny
  meshes/spatula: elongated ?flat plastic handle ?blade
  meshes/padlock: ?boxy metal ?plastic ?handle ?text ?shiny
  meshes/chain: plastic ?flat ?shiny
  meshes/soap: ?round ?flat ?material
  meshes/sponge: flat boxy cloth
  meshes/plate_holder: wood ?plastic ?legs
  categories/caltech/anchor: metal ?shiny ?flat
  categories/caltech/revolver: metal ?wood shiny handle ?elongated ?flat
  categories/caltech/scissors: ?elongated flat metal ?plastic ?shiny handle blade
  categories/caltech/stapler: elongated ?boxy plastic metal ?shiny
  categories/caltech/wrench: elongated ?flat metal shiny handle
  categories/caltech/umbrella: ?round ?hollow cloth handle
  coco/spoon: elongated ?hollow metal ?wood ?shiny handle
  coco/fork: elongated ?flat metal shiny handle
  coco/knife: elongated flat metal ?shiny handle blade
  coco/umbrella: ?round ?hollow cloth ?handle
  coco/tie: elongated flat cloth

devices:
  meshes/remote_controller_*: elongated ?flat ?boxy plastic ?text ?shiny
  categories/caltech/binocular: ?cylindrical plastic ?metal ?glass ?shiny
  categories/caltech/camera: boxy plastic ?metal ?glass ?shiny ?text
  categories/caltech/cellphone: ?elongated ?flat ?boxy plastic ?metal ?shiny screen ?text
  categories/caltech/laptop: ?boxy ?flat plastic ?metal ?shiny screen ?text ?lid
  categories/caltech/watch: round ?flat metal glass shiny ?text ?screen
  categories/caltech/ceiling_fan: ?flat ?material blade
  categories/caltech/lamp: ?material
  coco/tv: boxy flat plastic ?glass ?shiny screen ?text
  coco/laptop: ?boxy ?flat plastic ?metal ?shiny screen ?text ?lid
  coco/keyboard: ?boxy flat ?elongated plastic ?text
  coco/mouse: ?round plastic ?shiny
  coco/microwave: boxy metal ?plastic ?glass ?shiny ?handle ?screen
  coco/oven: boxy metal ?glass ?shiny ?handle
  coco/refrigerator: boxy ?metal ?plastic ?shiny ?handle

instruments and furniture:
  categories/caltech/electric_guitar: elongated ?flat ?wood ?plastic shiny ?handle
  categories/caltech/mandolin: elongated wood ?shiny ?handle
  categories/caltech/saxophone: elongated ?hollow metal shiny
  categories/caltech/gramophone: ?hollow metal wood shiny
  categories/caltech/grand_piano: wood shiny legs ?lid
  categories/caltech/metronome: ?boxy wood ?shiny
  categories/caltech/chair: wood ?metal ?cloth ?shiny legs
  categories/caltech/windsor_chair: wood legs ?shiny
  coco/chair: ?material legs
  coco/couch: ?boxy cloth ?legs
  coco/bench: ?material ?elongated legs

toys:
  meshes/a_lego_duplo: ?boxy plastic ?shiny
  meshes/[bcf]_lego_duplo: boxy plastic ?shiny
  meshes/[de]_lego_duplo: ?boxy plastic ?shiny
  meshes/g_lego_duplo: ?boxy plastic wheel ?shiny
  meshes/a_toy_airplane: plastic wheel ?blade ?shiny
  meshes/b_toy_airplane: plastic ?handle ?shiny ?elongated
  meshes/[cde]_toy_airplane: ?cylindrical ?elongated plastic ?shiny
  meshes/b_colored_wood_blocks: boxy ?wood ?plastic
  meshes/wood_block: boxy wood ?elongated
  meshes/nine_hole_peg_test: boxy ?flat wood
  meshes/foam_brick: boxy ?material
  meshes/rubiks_cube: boxy plastic ?shiny
  meshes/baseball: round ?material ?text
  meshes/golf_ball: round plastic ?shiny
  meshes/racquetball: round ?plastic
  meshes/tennis_ball: round cloth ?text
  meshes/mini_soccer_ball: round plastic ?shiny ?text
  eth80/cow*: plastic ?organic ?shiny legs
  eth80/dog*: plastic ?organic ?shiny legs
  eth80/horse*: plastic ?organic ?shiny legs
  categories/caltech/soccer_ball: round plastic ?shiny ?text
  categories/caltech/snoopy: ?material ?legs
  categories/caltech/buddha: ?material ?legs
  coco/teddy bear: cloth legs

vehicles:
  eth80/car*: metal ?plastic shiny wheel ?elongated
  categories/caltech/airplanes: elongated ?cylindrical metal ?shiny ?wheel ?text ?blade
  categories/caltech/helicopter: ?elongated metal ?glass ?shiny blade ?wheel
  categories/caltech/motorbikes: metal ?plastic shiny wheel ?handle
  categories/caltech/inline_skate: plastic ?cloth ?shiny wheel ?hollow
  categories/caltech/ferry: ?elongated ?boxy metal ?text
  categories/caltech/ketch: cloth ?wood
  categories/caltech/schooner: cloth ?wood
  coco/car: ?boxy ?elongated metal ?glass shiny ?wheel
  coco/bus: boxy ?elongated metal ?glass ?shiny wheel ?text
  coco/truck: ?boxy metal ?glass ?shiny wheel ?text
  coco/bicycle: metal ?shiny wheel ?handle
  coco/motorcycle: metal ?plastic shiny wheel ?handle
  coco/skateboard: elongated flat ?wood wheel

signs and buildings:
  categories/caltech/dollar_bill: flat ?boxy ?elongated paper text
  categories/caltech/stop_sign: flat ?round metal text ?shiny
  categories/caltech/yin_yang: round flat ?material
  categories/caltech/minaret: elongated cylindrical ?material
  categories/caltech/pagoda: ?material
  categories/caltech/pyramid: ?material
  coco/stop sign: flat ?round metal text ?shiny
  coco/book: ?boxy flat paper ?text

plants:
  meshes/apple: round organic ?shiny
  meshes/orange: round organic ?shiny
  meshes/peach: round organic
  meshes/pear: ?round organic ?shiny
  meshes/plum: round organic ?shiny
  meshes/strawberry: ?round organic ?shiny
  eth80/apple*: round organic ?shiny
  eth80/pear*: ?round organic ?shiny
  eth80/tomato*: round organic shiny
  categories/caltech/bonsai: organic ?wood ?ceramic
  categories/caltech/lotus: ?round organic
  categories/caltech/strawberry: ?round organic ?shiny
  categories/caltech/sunflower: round ?flat organic
  categories/caltech/water_lilly: ?round organic
  coco/orange: round organic ?shiny
  coco/potted plant: organic ?ceramic

animals:
  categories/caltech/ant: organic legs ?elongated ?shiny
  categories/caltech/beaver: organic ?legs
  categories/caltech/butterfly: organic ?flat ?legs
  categories/caltech/cougar_face: organic ?round
  categories/caltech/crab: organic legs ?flat
  categories/caltech/crayfish: organic legs ?elongated ?shiny
  categories/caltech/dalmatian: organic ?legs
  categories/caltech/elephant: organic legs
  categories/caltech/emu: organic legs
  categories/caltech/flamingo: organic legs
  categories/caltech/flamingo_head: organic ?elongated
  categories/caltech/hawksbill: organic ?legs ?flat
  categories/caltech/ibis: organic legs
  categories/caltech/lobster: organic legs ?elongated ?shiny
  categories/caltech/okapi: organic legs
  categories/caltech/panda: organic ?legs
  categories/caltech/platypus: organic ?legs ?elongated
  coco/sheep: organic legs
  coco/cow: organic legs
  coco/cat: organic ?legs
  coco/dog: organic ?legs
  coco/bird: organic ?legs
  coco/elephant: organic legs
  coco/giraffe: organic legs
