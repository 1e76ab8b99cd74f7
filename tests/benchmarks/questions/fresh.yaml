# Questions kept for the published figure: do not tune on them. A model wrote them before it had
# read the checker or the prompts.
# Tables: vega_datasets' local files (the Vega project, which credits each original source) and
# scikit-learn's bundled sets. `weather_log` is Vega's Seattle weather, made messy by question_sets.py.
- id: weekend-rain
  tables: [seattle_weather]
  ask: Everyone here swears it rains more on weekends. Does it? Proportion of wet days with a CI and a test please.
- id: messy-log
  tables: [weather_log]
  ask: Volunteers typed this log by hand, so there are mixed date formats, 'trace', -999s and repeated days. Clean it, tell me what you had to fix, and give me total rainfall for 2014.
- id: airport-names
  tables: [airports]
  ask: How many airports are municipal, regional, international or county going by the name? Watch out for abbreviations like Muni and Intl. Also are there duplicate name+state entries?
- id: diabetes-cv
  tables: [diabetes]
  ask: Does ridge or lasso beat plain OLS here? 10-fold cross-validated RMSE, and tell me which features lasso drops.
- id: horsepower-elasticity
  tables: [cars]
  ask: Fit log(mpg) ~ log(horsepower). What's the elasticity, and does it shrink once you control for weight?
- id: digits-confusion
  tables: [digits]
  ask: quick kNN baseline on this with a 75/25 split - accuracy, and which digits get mixed up most?
- id: gas-and-mpg
  tables: [cars, driving]
  ask: Merge average mpg per model year with the gas price for that year. Does fuel economy track gas prices, same year or with a two year lag?
- id: rain-and-building
  tables: [seattle_weather, us_employment]
  ask: Sanity check for a lecture on spurious correlation - join Seattle's monthly mean high temperature to US construction employment. How many months match, and what's the correlation in levels and in differences?
- id: daily-swing
  tables: [sf_temps]
  ask: What time of day is it usually warmest and coldest, how big is the average daily swing, and which month has the largest? Any gaps in the series?
- id: sector-table
  tables: [us_employment]
  ask: Table please - construction, manufacturing, information, government, education and health - with Jan 2006 level, Dec 2015 level and % change, sorted best to worst.
- id: tumour-size
  tables: [breast_cancer]
  ask: How much larger is mean radius in malignant tumours (target 0) than benign? Bootstrap a 95% interval for the difference in medians and run a Mann-Whitney.
- id: volatility-returns
  tables: [stocks]
  ask: Which stock is the most volatile by annualised standard deviation of monthly returns, and what was its worst month?
  returns: {symbol: str, annual_volatility: float, worst_month: str, worst_return: float}
- id: barley-returns
  tables: [barley]
  ask: Which variety should we recommend on mean yield, by how much does it beat the runner-up, and at how many sites is it the best?
  returns: {variety: str, mean_yield: float, lead: float, sites_won: int}
- id: cars-report
  tables: [cars]
  ask: >-
    Prepare a memo on how cars changed from 1970 to 1982. I want: the trend in mpg, weight and horsepower; the shift in the
    mix of origins and cylinders; how much of the mpg gain is explained by lighter cars; the biggest outliers; and what the
    missing values could do to the conclusions.
- id: riots-report
  tables: [la_riots]
  ask: >-
    I'm writing a data story on the deaths in the 1992 LA riots. Give me a full rundown: who died (age, gender, race), how,
    the timeline, the neighborhoods hit hardest, whether officer-involved deaths differ from the rest, and the caveats my
    editor will ask about.
- id: de-weizen
  tables: [wheat]
  ask: Wie viel Weizen konnte man sich vom Wochenlohn im 17. gegenüber dem 18. Jahrhundert leisten? In welchem Jahr war die Kaufkraft am niedrigsten?
- id: de-frost
  tables: [seattle_weather]
  ask: Wie viele Frosttage gab es pro Jahr, wann war die kälteste Nacht, und wie lang dauerte die längste Frostperiode?
- id: zh-wine
  tables: [wine]
  ask: 三类葡萄酒的酒精含量有显著差异吗？请给出各组均值、标准差和检验结果，再看看酒精含量和颜色强度的相关系数。
- id: zh-jobs
  tables: [us_employment]
  ask: 2009年美国一共减少了多少万个非农岗位？哪个月最严重？之后最长连续增长了多少个月？
- id: fr-vix
  tables: [ohlc]
  ask: Sur cette période, de combien l'indice a-t-il varié en clôture ? Quelle séance a eu la plus forte amplitude, et le rendement (ret) diffère-t-il entre signaux long et short ?
- id: es-iris
  tables: [iris]
  ask: Para explicar la paradoja de Simpson en clase, ¿cuál es la correlación entre largo y ancho del sépalo en total y dentro de cada especie?
- id: fossil-decline
  tables: [iowa_electricity]
  ask: When did fossil generation peak and how far has it fallen? If the linear trends since 2010 hold, what year do renewables overtake it?
