//! The headers that HR tools give their columns.

use sheet::{Column, Form, Layout, PersonColumns};

/// Each field with its other headers, in lower case and without spaces or punctuation. They are
/// those of Workday, BambooHR, Personio, Entra, Google Workspace, ERPNext and WP-ERP, in English
/// and German.
#[rustfmt::skip]
const COLUMNS: &[Column] = &[
    Column { field: "employeeNumber", also: &[
        "employeeid", "emplno", "employeeno", "employeenr", "employeenum", "employeecode",
        "workerid", "workernumber", "empid", "emplid", "empno", "empcode", "staffid", "staffnumber",
        "staffno", "personnelnumber", "personnelno", "personalnummer", "personalnr", "persnr",
        "mitarbeiternummer", "mitarbeiterid", "payrollnumber", "payrollid", "associateid",
        "badgeid", "badgenumber", "badgeno",
    ] },
    Column { field: "firstName", also: &[
        "first", "givenname", "legalfirstname", "firstnamelegal", "legalnamefirstname",
        "firstnamegivenname", "employeefirstname", "forename", "vorname", "vornamebürgerlich",
        "preferredfirstname", "firstnamepreferred", "preferrednamefirstname",
    ] },
    Column { field: "lastName", also: &[
        "last", "surname", "familyname", "legallastname", "lastnamelegal", "legalnamelastname",
        "lastnamesurname", "employeelastname", "nachname", "nachnamebürgerlich", "familienname",
        "preferredlastname", "lastnamepreferred", "preferrednamelastname",
    ] },
    Column { field: "fullName", also: &[
        "employeename", "legalname", "fulllegalname", "workername", "staffname", "name", "worker",
        "displayname", "namedisplayname", "lastnamefirstname", "firstnamelastname", "employee",
        "mitarbeiter", "preferredname",
    ] },
    Column { field: "email", also: &[
        "workemail", "workemailaddress", "emailwork", "primaryworkemail", "emailprimarywork",
        "companyemail", "businessemail", "corporateemail", "officeemail", "officialemail",
        "emailgeschäftlich", "email", "emailaddress", "primaryemail", "employeeemail", "useremail",
        "mail", "emailadresse", "emailid",
    ] },
    Column { field: "signInName", also: &[
        "userprincipalname", "usernameuserprincipalname", "upn",
    ] },
    Column { field: "personalEmail", also: &[
        "personalemailaddress", "emailpersonal", "homeemail", "emailhome", "primaryhomeemail",
        "emailprimaryhome", "privateemail", "emailprivate", "emailprivat", "homesecondaryemail",
    ] },
    Column { field: "jobTitle", also: &[
        "designation", "businesstitle", "employeetitle", "jobtitlejobtitle", "positiontitle",
        "jobposition", "position", "title", "jobprofile", "jobrole", "stellenbezeichnung",
        "jobtitel", "funktion",
    ] },
    Column { field: "department", also: &[
        "departmentname", "departmentdepartment", "dept", "abteilung", "supervisoryorganization",
    ] },
    Column { field: "managerId", also: &["manager", "reportsto"] },
    Column { field: "supervisor", also: &[
        "manageremployeeid", "managernumber", "managerno", "manageremail", "manageremailaddress",
        "manageremailid", "supervisoremail", "managerupn", "manageruserprincipalname",
        "supervisorid", "supervisorno", "supervisor", "reportingmanager", "reportingto",
        "linemanager", "directmanager", "workersmanager", "managername", "managerdisplayname",
        "supervisorname", "vorgesetzter", "vorgesetzte", "führungskraft", "reportstoemail",
        "linemanageremail", "reportstoid", "linemanagerid",
    ] },
    Column { field: "managerFirstName", also: &[
        "managersfirstname", "managergivenname", "supervisorfirstname", "reportstofirstname",
        "linemanagerfirstname", "vorgesetztervorname", "vornamevorgesetzter", "managerfirst",
        "supervisorfirst", "reportstofirst", "linemanagerfirst",
    ] },
    Column { field: "managerLastName", also: &[
        "managerslastname", "managersurname", "managerfamilyname", "supervisorlastname",
        "reportstolastname", "linemanagerlastname", "vorgesetzternachname", "nachnamevorgesetzter",
        "managerlast", "supervisorlast", "reportstolast", "linemanagerlast",
    ] },
    Column { field: "startDate", also: &[
        "dateofjoining", "hiredate", "doh", "dateofhire", "hiringdate", "datehired", "datejoining",
        "joiningdate", "joindate", "datejoined", "doj", "employeehiredate", "employmentstartdate",
        "eintrittsdatum", "eintritt", "anstelldatum", "einstellungsdatum", "originalhiredate",
        "employmentstart", "employmentdatesstart", "datesstart",
    ] },
    Column { field: "lastDay", also: &[
        "enddate", "relievingdate", "terminationdate", "dateoftermination", "termdate",
        "leavingdate", "dateofleaving", "exitdate", "separationdate", "employmentenddate",
        "endemploymentdate", "employeeleavedatetime", "lastdayofwork", "lastworkingday",
        "lastdayworked", "austrittsdatum", "austritt", "employmentend", "employmentdatesend",
        "datesend",
    ] },
    Column { field: "contractEnd", also: &[
        "contractenddate", "contractends", "endofcontract", "contractexpiry", "contractexpirydate",
        "contractuntil", "fixedtermend", "fixedtermenddate", "vertragsende", "befristetbis",
        "befristungsende",
    ] },
    Column { field: "effectiveOn", also: &[
        "effectivedate", "effectivefrom", "dateeffective", "changeeffectivedate",
        "effectivestartdate", "effdt", "effdate", "effective", "validfrom", "gültigab", "gueltigab",
        "wirksamab",
    ] },
    Column { field: "status", also: &[
        "employeestatus", "workerstatus", "employmentstatus", "mitarbeiterstatus",
    ] },
    Column { field: "onLeave", also: &["isonleave", "leaveofabsence", "onleaveofabsence"] },
    Column { field: "fixedTerm", also: &[] },
    Column { field: "neverStarted", also: &[] },
    Column { field: "startedEarly", also: &[] },
];

/// The columns that name a manager.
pub const MANAGER: PersonColumns = PersonColumns {
    name: "manager",
    fields: &["managerId", "supervisor"],
    pair: ["managerFirstName", "managerLastName"],
    header_words: &[
        "manager",
        "mgr",
        "supervisor",
        "report",
        "boss",
        "lead",
        "vorgesetzt",
    ],
};

pub const FORM: Form = Form {
    layout: Layout {
        columns: COLUMNS,
        keys: &["employeeNumber", "email", "signInName"],
        dates: &["startDate", "lastDay", "contractEnd", "effectiveOn"],
    },
    groups: &[
        ("email", &["email", "signInName"]),
        ("manager", MANAGER.fields),
        ("lastDay", &["lastDay", "contractEnd"]),
    ],
    beside: &[["name", "vorname", "nachname"]],
    has_custom_fields: true,
};
