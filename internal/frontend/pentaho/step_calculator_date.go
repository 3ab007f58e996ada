package pentaho

import "fmt"

// datePartTemplates has the expression for each part of the Date %[1]s, by calc_type. In the en_US
// locale a week starts on Sunday, and week 1 is the one whose Saturday is the first of the year.
var datePartTemplates = map[string]string{
	"YEAR_OF_DATE":         "year(%s)",
	"QUARTER_OF_DATE":      "quarter(%s)",
	"MONTH_OF_DATE":        "month(%s)",
	"DAY_OF_MONTH":         "day(%s)",
	"DAY_OF_YEAR":          `int(format(%s, "%%j"))`,
	"DAY_OF_WEEK":          "weekday(%s) %% 7 + 1",
	"WEEK_OF_YEAR":         `div(int(format(addDays(%s, 6 - weekday(%[1]s) %% 7), "%%j")) + 6, 7)`,
	"WEEK_OF_YEAR_ISO8601": "week(%s)",
	"YEAR_OF_DATE_ISO8601": "weekYear(%s)",
	"HOUR_OF_DAY":          "hour(%s)",
	"MINUTE_OF_HOUR":       "minute(%s)",
	"SECOND_OF_MINUTE":     "second(%s)",
}

// dateUnitMilliseconds has the unit of each difference of Dates, by calc_type.
var dateUnitMilliseconds = map[string]int{
	"DATE_DIFF": 86_400_000, "DATE_DIFF_HR": 3_600_000, "DATE_DIFF_MN": 60_000, "DATE_DIFF_SEC": 1000, "DATE_DIFF_MSEC": 1,
}

func (c *calculation) translateDatePart() value {
	operands, isNull := c.convertOperands(kindDate)
	return newCalculatedValue(kindInteger, fmt.Sprintf(datePartTemplates[c.typeName], operands[0]), isNull)
}

// translateDateDifference counts whole units of elapsed time, and not calendar days.
func (c *calculation) translateDateDifference() value {
	operands, isNull := c.convertOperands(kindDate, kindDate)
	expression := "unixMilli(" + operands[0] + ") - unixMilli(" + operands[1] + ")"
	if unit := dateUnitMilliseconds[c.typeName]; unit != 1 {
		expression = fmt.Sprintf("div(%s, %d)", expression, unit)
	}
	return newCalculatedValue(kindInteger, expression, isNull)
}

func (c *calculation) translateMidnight() value {
	f := c.getOperand(0)
	if f.kind != kindDate {
		refusef("%s is not defined for the %s field %q; convert it to a Date with Select Values first", c.typeName, f.kind, f.name)
	}
	return newCalculatedValue(kindDate, "time(date("+f.expression+"))", f.isNull)
}

func (c *calculation) translateDateAddition() value {
	operands, isNull := c.convertOperands(kindDate, kindInteger)
	if isNull != "" { // Pentaho fails on a null operand
		c.addRequirement(negate(isNull))
	}
	date, count := operands[0], operands[1]
	if c.typeName == "ADD_MONTHS" {
		return newCalculatedValue(kindDate, c.formatMonthAddition(date, count), "")
	}
	template := map[string]string{
		"ADD_DAYS": "addDays(%s, %s)", "ADD_HOURS": "addSeconds(%s, %s * 3600)", "ADD_MINUTES": "addSeconds(%s, %s * 60)", "ADD_SECONDS": "addSeconds(%s, %s)",
	}[c.typeName]
	return newCalculatedValue(kindDate, fmt.Sprintf(template, date, count), "")
}

// formatMonthAddition keeps the time, and the day unless the new month is too short for it.
func (c *calculation) formatMonthAddition(date, count string) string {
	monthIndex := c.addColumn(c.name+" month index", fmt.Sprintf("year(%s) * 12 + month(%[1]s) - 1 + %s", date, count))
	firstDay := c.addColumn(c.name+" first day", fmt.Sprintf(`date(string(div(%s, 12) * 10000 + %[1]s %% 12 * 100 + 100000101)[1:], "%%Y%%m%%d")`, monthIndex))
	dayCount := fmt.Sprintf("32 - day(addDays(%s, 31))", firstDay)
	return fmt.Sprintf("addDays(%s, daysBetween(%[1]s, %s) + min(day(%[1]s), %[3]s) - 1)", date, firstDay, dayCount)
}
