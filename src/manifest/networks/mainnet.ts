// Ethereum. Addresses are from the protocols' own address books, and blocks from other indexers.
import type { ManifestInput } from "../parse.js";

/** Starts the spokes whose own blocks are not known, which are later than the first hub. */
const FIRST_AAVE_V4_HUB = 24_720_887;

export const mainnet: ManifestInput = {
  chainId: 1,
  multicall3: { address: "0xcA11bde05977b3631167028862bE2a173976CA11", startBlock: 14_353_601 },
  contracts: [
    { protocol: "morpho_blue", address: "0xBBBBBbbBBb9cC5e90e3b3Af64bdAF62C37EEFFCb", startBlock: 18_883_124 },
    { protocol: "meta_morpho_factory", address: "0xA9c3D3a366466Fa809d1Ae982Fb2c46E5fC41101", startBlock: 18_925_584 }, // 1.0
    { protocol: "meta_morpho_factory", address: "0x1897A8997241C1cD4bD0698647e4EB7213535c24", startBlock: 21_439_510 }, // 1.1
    // Aave v3's Core market. Its oracle is older than the pool, and a reserve's first feed is read when it is listed.
    { protocol: "aave_v3_pool", address: "0x87870Bca3F3fD6335C3F4ce8392D69350B4fA4E2", startBlock: 16_291_127 },
    { protocol: "aave_v3_configurator", address: "0x64b761D848206f447Fe2dd461b0c635Ec39EbB27", startBlock: 16_291_127 },
    { protocol: "aave_v3_oracle", address: "0x54586bE62E3c3580375aE3723C145253060Ca0C2", startBlock: 16_291_127 },
    { protocol: "aave_v4_hub", address: "0xCca852Bc40e560adC3b1Cc58CA5b55638ce826c9", startBlock: 24_720_887 }, // Core
    { protocol: "aave_v4_hub", address: "0x06002e9c4412CB7814a791eA3666D905871E536A", startBlock: 24_720_887 }, // Plus
    { protocol: "aave_v4_hub", address: "0x943827DCA022D0F354a8a8c332dA1e5Eb9f9F931", startBlock: 24_720_887 }, // Prime
    { protocol: "aave_v4_hub", address: "0x62d63197660c080236193CA60b70E49A08E90368", startBlock: 25_318_132 }, // Global Dollar
    { protocol: "aave_v4_spoke", address: "0x94e7A5dCbE816e498b89aB752661904E2F56c485", startBlock: 24_720_899 }, // Main
    { protocol: "aave_v4_spoke", address: "0xe1900480ac69f0B296841Cd01cC37546d92F35Cd", startBlock: 24_720_902 }, // Lido
    { protocol: "aave_v4_spoke", address: "0xbF10BDfE177dE0336aFD7fcCF80A904E15386219", startBlock: 24_720_905 }, // EtherFi
    { protocol: "aave_v4_spoke", address: "0x3131FE68C4722e726fe6B2819ED68e514395B9a4", startBlock: 24_720_908 }, // Kelp
    { protocol: "aave_v4_spoke", address: "0x7EC68b5695e803e98a21a9A05d744F28b0a7753D", startBlock: 24_720_911 }, // Lombard BTC
    { protocol: "aave_v4_spoke", address: "0x65407b940966954b23dfA3caA5C0702bB42984DC", startBlock: 24_720_914 }, // Gold
    { protocol: "aave_v4_spoke", address: "0xD8B93635b8C6d0fF98CbE90b5988E3F2d1Cd9da1", startBlock: 24_720_917 }, // Forex
    { protocol: "aave_v4_spoke", address: "0x973a023A77420ba610f06b3858aD991Df6d85A08", startBlock: 24_720_920 }, // Bluechip
    { protocol: "aave_v4_spoke", address: "0xba1B3D55D249692b669A164024A838309B7508AF", startBlock: 24_720_923 }, // Ethena Ecosystem
    { protocol: "aave_v4_spoke", address: "0x58131E79531caB1d52301228d1f7b842F26B9649", startBlock: 24_720_926 }, // Ethena Correlated
    { protocol: "aave_v4_spoke", address: "0x956d8e0A89cfa3744428C4641b5a53B56167a7f9", startBlock: 25_094_394 }, // USDG Pendle
    { protocol: "aave_v4_spoke", address: "0x774b9655413c34809c1f1b16b654465A89EBE989", startBlock: FIRST_AAVE_V4_HUB }, // USDG Maple
    { protocol: "aave_v4_spoke", address: "0xAD75cE6354f87F3135cE10621d385d8D1e2562C2", startBlock: FIRST_AAVE_V4_HUB }, // PAXG Gold
    { protocol: "compound_v3_comet", address: "0xc3d688B66703497DAA19211EEdff47f25384cdc3", startBlock: 15_331_586 }, // USDC
    { protocol: "compound_v3_comet", address: "0xA17581A9E3356d9A858b789D68B4d866e593aE94", startBlock: 16_400_710 }, // WETH
    { protocol: "compound_v3_comet", address: "0x5D409e56D886231aDAf00c8775665AD0f9897b56", startBlock: 20_987_551 }, // USDS
    { protocol: "compound_v3_comet", address: "0x3Afdc9BCA9213A35503b077a6072F3D0d5AB0840", startBlock: 20_190_637 }, // USDT
    { protocol: "compound_v3_comet", address: "0x3D0bb1ccaB520A66e607822fC55BC921738fAFE3", startBlock: 20_683_535 }, // wstETH
    { protocol: "compound_v3_comet", address: "0xe85Dc543813B8c2CFEaAc371517b925a166a9293", startBlock: 21_820_087 }, // WBTC
  ],
};
